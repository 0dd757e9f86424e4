"""A lesson in the mirror's own window, which goes on sending meanwhile."""

import pygame

from avatar.app.mirror.desk import Desk
from avatar.app.mirror.pipeline import FrameResult
from avatar.errors import MienError
from avatar.render.overlays.messages import Prompt
from avatar.runtime.profiles import add_lesson, load_profile, profile_path
from avatar.runtime.reader import FrameReader
from avatar.teaching.guided import GuidedLesson
from avatar.teaching.prompts import handle_key, prompt_for
from perception.names import EXPRESSIVE, Emotion


class MirrorLesson:
    """`walk` is the lesson in progress, if there is one."""

    def __init__(self, desk: Desk, reader: FrameReader) -> None:
        self.walk: GuidedLesson | None = None
        self._desk, self._reader = desk, reader
        self._person = ""
        self._last: FrameResult | None = None

    def begin(self, person: str) -> None:
        """Teach the six emotions to a profile. A bad name or file raises `MienError` now."""
        load_profile(profile_path(person))
        self.walk, self._person, self._last = GuidedLesson(EXPRESSIVE), person, None

    def see(self, sight: FrameResult) -> None:
        """Take the next frame."""
        if self.walk:
            self.walk.update(sight.face, sight.reading.time - (self._last or sight).reading.time)
            self._last = sight
            self._go_on(self.walk)

    def handle(self, event: pygame.event.Event) -> None:
        """The keys that the prompt lists."""
        if self.walk and handle_key(event, self.walk):
            self._go_on(self.walk)
        else:
            self.walk = self._desk.emotion = None

    def prompt(self) -> Prompt | None:
        """What to tell the person now."""
        in_view = bool(self._last and self._last.face)
        return prompt_for(self.walk, in_view=in_view) if self.walk else None

    def _go_on(self, walk: GuidedLesson) -> None:
        if not walk.finished:
            self._desk.emotion = Emotion(walk.expression)
            return
        self.walk = self._desk.emotion = None
        try:
            add_lesson(walk.lesson(), profile_path(self._person))
        except MienError as error:
            self._desk.complain(error)
            return
        self._desk.change(tracking={"person": self._person})
        self._reader.ask_for_profile()
        said = (f"Saved what {self._person} has taught", walk.report())
        self._desk.tell("; ".join(filter(None, said)))
