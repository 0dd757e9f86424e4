"""The panel's frame, and its share of the window's input."""

from typing import Any

import pygame
from imgui_bundle import imgui
from imgui_bundle.python_backends.pygame_backend import PygameRenderer

from avatar.app.mirror.panel.face import FaceTab, draw_shapes
from avatar.app.mirror.panel.health import Health
from avatar.app.mirror.panel.outputs import OutputsTab
from avatar.app.mirror.panel.saving import Saving
from avatar.app.mirror.panel.setup import SetupTab
from avatar.app.mirror.pipeline import Sight
from avatar.app.mirror.recording import Recording
from avatar.app.mirror.running import Running
from avatar.app.mirror.tuition import Tuition

_WIDTH, _TALLEST, _MARGIN, _LETTERS = 440, 760, 12, 15
_USUAL_SIDE = 900
_KEYS = (pygame.KEYDOWN, pygame.KEYUP)
_FIXED = imgui.WindowFlags_.no_move | imgui.WindowFlags_.no_resize | imgui.WindowFlags_.no_collapse


class Panel:
    """Draws on the window itself, so that it is in no recording. It needs an open context."""

    def __init__(self, running: Running, recording: Recording, tuition: Tuition) -> None:
        self._context = imgui.create_context()
        imgui.get_io().set_ini_filename("")
        style = imgui.get_style()
        style.window_rounding, style.frame_rounding, style.grab_rounding = 8, 4, 4
        style.frame_padding, style.item_spacing = imgui.ImVec2(6, 4), imgui.ImVec2(8, 6)
        style.set_color_(imgui.Col_.plot_histogram, (0.1, 0.5, 0.3, 1))
        self._renderer: Any = PygameRenderer()  # type: ignore[no-untyped-call]
        self._health, self._saving = Health(running), Saving(running.desk)
        self._tabs = {
            "Set-up": SetupTab(running).draw,
            "Face": FaceTab(running, tuition).draw,
            "Shapes": lambda sight: draw_shapes(running.desk, sight),
            "Outputs": OutputsTab(running, recording).draw,
        }

    def takes(self, event: pygame.event.Event) -> bool:
        """Hand it an event. True if that was typing, which is then no key of the window's."""
        # The library takes letters from key presses, which lose some of those typed quickly. On a
        # change of size it would open a new window.
        if event.type == pygame.TEXTINPUT:
            imgui.get_io().add_input_characters_utf8(event.text)
        elif event.type in _KEYS:
            if event.type == pygame.KEYUP and event.key in self._renderer.modifier_map:
                self._end_shortcut()
            self._renderer.process_event(pygame.event.Event(event.type, key=event.key, unicode=""))
        elif event.type != pygame.VIDEORESIZE:
            self._renderer.process_event(event)
        return event.type in _KEYS and imgui.get_io().want_text_input

    def room(self) -> tuple[int, int]:
        """The part of the window that is left for the picture, or all of a narrow one."""
        width, height = pygame.display.get_window_size()
        left = round(width - _WIDTH * _scale() - 2 * _MARGIN)
        return left if left >= _WIDTH else width, height

    def draw(self, sight: Sight | None) -> bool:
        """False if it has been closed."""
        width, height = pygame.display.get_window_size()
        scale = _scale()
        imgui.get_io().display_size = imgui.ImVec2(width, height)
        self._renderer.process_inputs()
        imgui.new_frame()
        imgui.push_font(None, _LETTERS * scale)
        across = min(_WIDTH * scale, width - 2 * _MARGIN)
        imgui.set_next_window_pos((width - across - _MARGIN, _MARGIN))
        imgui.set_next_window_size((across, min(_TALLEST * scale, height - 2 * _MARGIN)))
        _, still_open = imgui.begin("Mien", True, _FIXED)
        self._contents(sight)
        imgui.end()
        imgui.pop_font()
        imgui.render()
        self._renderer.render(imgui.get_draw_data())
        return bool(still_open)

    def close(self) -> None:
        """Free what it holds in OpenGL."""
        self._renderer.shutdown()
        imgui.destroy_context(self._context)

    def _end_shortcut(self) -> None:
        """Dear ImGui misses a shortcut whose Ctrl comes up in the frame that its letter goes down.

        It takes one change of a key a frame, so lifting the letter first holds Ctrl until the next.
        """
        for key, known in self._renderer.key_map.items():
            if key not in self._renderer.modifier_map:
                imgui.get_io().add_key_event(known, False)

    def _contents(self, sight: Sight | None) -> None:
        """Whatever comes and goes is at the foot, so that no control moves under the pointer."""
        self._health.draw_rates(sight)
        if imgui.begin_tab_bar("tabs"):
            for name, draw in self._tabs.items():
                if imgui.begin_tab_item(name)[0]:
                    imgui.begin_child(name, (0, -4 * imgui.get_frame_height_with_spacing()))
                    imgui.push_item_width(-9 * imgui.get_font_size())
                    draw(sight)
                    imgui.pop_item_width()
                    imgui.end_child()
                    imgui.end_tab_item()
            imgui.end_tab_bar()
        imgui.separator()
        self._saving.draw()
        self._health.draw_warnings(sight)


def _scale() -> float:
    return max(1.0, min(pygame.display.get_window_size()) / _USUAL_SIDE)
