"""The tabs for how faces are read."""

from functools import partial

from imgui_bundle import imgui

from avatar.app.choices import MOST_GAIN
from avatar.app.mirror.desk import Desk
from avatar.app.mirror.panel.widgets import entry, named, slider, words
from avatar.app.mirror.pipeline import FrameResult
from avatar.app.mirror.running import Running
from avatar.errors import MienError
from avatar.mirror.lesson import MirrorLesson
from avatar.scene.tracking import CHOICES, DEFAULT_TRACKING, usable
from perception.names import BLENDSHAPES, MOST_FACES, MOST_SMOOTHING

_METHODS = ("classifier", "valence", "mouth")
_NARROWEST = 0.05


class FaceTab:
    """The tracker, who counts as a visitor, and one person's own face."""

    def __init__(self, running: Running, tuition: MirrorLesson) -> None:
        self._desk, self._reader, self._tuition = running.desk, running.reader, tuition
        self._person = running.desk.scene.tracking.person or ""

    def draw(self, sight: FrameResult | None) -> None:
        self._methods()
        self._own_face(sight)
        self._visitors()

    def _change(self, **keys: object) -> None:
        self._desk.change(tracking=keys)

    def _methods(self) -> None:
        tracking = self._desk.wanted.tracking
        imgui.separator_text("Reading")
        if tracker := named("Tracker", tracking.tracker, lambda: CHOICES["tracker"]):
            if tracker in usable(tracking, "tracker"):
                self._change(tracker=tracker)
            else:
                usual = {key: getattr(DEFAULT_TRACKING, key) for key in (*_METHODS, "person")}
                self._change(tracker=tracker, **usual)
        for key in _METHODS:
            if name := named(key.title(), getattr(tracking, key), partial(usable, tracking, key)):
                self._change(**{key: name})
        if (level := slider("Smoothing", tracking.smoothing, 0, MOST_SMOOTHING)) is not None:
            self._change(smoothing=level)

    def _visitors(self) -> None:
        tracking = self._desk.wanted.tracking
        imgui.separator_text("Visitors")
        counts = [str(count) for count in range(1, MOST_FACES + 1)]
        if faces := named("Faces", str(tracking.faces or 1), lambda: counts):
            self._change(faces=int(faces))
        if (share := slider("Smallest face", tracking.smallest, 0, 0.5)) is not None:
            self._change(smallest=share)
        if liveness := named("Liveness", tracking.liveness, lambda: CHOICES["liveness"]):
            self._change(liveness=liveness)
        for place, side in enumerate(("left", "top", "right", "bottom")):
            if (edge := slider(f"Zone {side}", tracking.zone[place], 0, 1)) is not None:
                zone, opposite = list(tracking.zone), tracking.zone[place - 2]
                held = (
                    min(edge, opposite - _NARROWEST)
                    if place < 2
                    else max(edge, opposite + _NARROWEST)
                )
                zone[place] = round(min(1.0, max(0.0, held)), 2)
                self._change(zone=tuple(zone))

    def _own_face(self, sight: FrameResult | None) -> None:
        imgui.separator_text("One person")
        if imgui.button("Take this face as neutral"):
            self._reader.ask_for_neutral()
        teaching, self._person = entry("the person's name", self._person, "Teach")
        if teaching and not (sight and sight.face):
            self._desk.tell("A lesson needs a face in view, and the mesh tracker")
        elif teaching:
            try:
                self._tuition.begin(self._person.strip())
            except MienError as error:
                self._desk.complain(error)


def draw_shapes(desk: Desk, sight: FrameResult | None) -> None:
    """Each shape's gain, beside the main face's weight with that gain."""
    gains = desk.wanted.gains
    weights = sight.reading.faces[0].blendshapes if sight and sight.reading.faces else {}
    if imgui.button("Reset all"):
        desk.change(gains={})
    imgui.same_line()
    words("Left is the person's own left")
    half = imgui.get_content_region_avail().x * 0.56
    for name in BLENDSHAPES:
        corner = imgui.get_cursor_screen_pos()
        imgui.progress_bar(weights.get(name, 0.0), (half, 0), "")
        padding = imgui.get_style().frame_padding
        imgui.get_window_draw_list().add_text(corner + padding, 0xFFFFFFFF, name)
        imgui.same_line()
        imgui.set_next_item_width(-1)
        if (gain := slider(f"##{name}", gains.get(name, 1.0), 0, MOST_GAIN)) is not None:
            desk.change(gains={each: g for each, g in (gains | {name: gain}).items() if g != 1})
