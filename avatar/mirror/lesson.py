"""A lesson in the mirror's own window, which goes on sending meanwhile."""

import pygame

from avatar.errors import MienError
from avatar.mirror.state import MirrorState
from avatar.render.overlays.messages import Prompt
from avatar.runtime.pipeline import FrameResult
from avatar.runtime.profiles import add_lesson, load_profile, profile_path
from avatar.teaching.display import LiveLesson
from avatar.teaching.guided import GuidedLesson
from perception.names import EXPRESSIVE, Emotion


class MirrorLesson:
    """The characters show each emotion in turn. `current` is the lesson in progress, if any."""

    def __init__(self, state: MirrorState) -> None:
        self.current: LiveLesson | None = None
        self._state, self._person = state, ""

    def begin(self, person: str) -> None:
        """Teach the six emotions to a profile. A bad name or file raises `MienError` now."""
        load_profile(profile_path(person))
        self.current, self._person = LiveLesson(EXPRESSIVE), person

    def receive(self, result: FrameResult) -> None:
        """Take the next frame."""
        if self.current:
            self.current.receive(result)
            self._advance(self.current.guide)

    def handle(self, event: pygame.event.Event) -> None:
        """The keys that the prompt lists."""
        if self.current and self.current.handle(event):
            self._advance(self.current.guide)
        else:
            self.end()

    def end(self) -> None:
        """Stop without saving, and hand the characters back."""
        if self.current:
            self.current = self._state.overrides.emotion = None

    def prompt(self) -> Prompt | None:
        """What to tell the person now."""
        return self.current.prompt() if self.current else None

    def _advance(self, guide: GuidedLesson) -> None:
        state, notices = self._state, self._state.session.notices
        if not guide.finished:
            state.overrides.emotion = Emotion(guide.expression)
            return
        self.end()
        try:
            add_lesson(guide.lesson(), profile_path(self._person))
        except MienError as error:
            notices.error(error)
            return
        state.store.change(tracking={"person": self._person})
        state.reader.request_profile()
        parts = (f"Saved what {self._person} has taught", guide.report())
        notices.info("; ".join(filter(None, parts)))
