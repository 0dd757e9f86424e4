"""The panel's layout, and the window's input to it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pygame
from imgui_bundle import imgui
from imgui_bundle.python_backends.pygame_backend import PygameRenderer

from avatar.mirror.lesson import MirrorLesson
from avatar.mirror.panel.status import StatusLines
from avatar.mirror.panel.tabs import FaceTab, OutputsTab, SaveBar, SetupTab, draw_gains
from avatar.mirror.state import MirrorState
from avatar.render.window import Window
from avatar.runtime.pipeline import FrameResult

_WIDTH, _MAX_HEIGHT, _MARGIN, _FONT_SIZE = 440, 760, 12, 15
_REFERENCE_SIDE, _MIN_FREE_WIDTH = 900, 300
_KEYS = (pygame.KEYDOWN, pygame.KEYUP)
_CLICKS = (pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP)
_BUTTONS = (pygame.BUTTON_LEFT, pygame.BUTTON_MIDDLE, pygame.BUTTON_RIGHT)
_FIXED = imgui.WindowFlags_.no_move | imgui.WindowFlags_.no_resize | imgui.WindowFlags_.no_collapse


class Panel:
    """Draws on the window itself, so that it is in no recording.

    The window's context must be current. `heading` draws any further controls above the tabs.
    """

    def __init__(
        self,
        window: Window,
        state: MirrorState,
        lesson: MirrorLesson,
        heading: Callable[[], None] = lambda: None,
    ) -> None:
        self._window, self._heading = window, heading
        self._context = imgui.create_context()
        imgui.get_io().set_ini_filename("")
        style = imgui.get_style()
        style.window_rounding, style.frame_rounding, style.grab_rounding = 8, 4, 4
        style.frame_padding, style.item_spacing = imgui.ImVec2(6, 4), imgui.ImVec2(8, 6)
        style.set_color_(imgui.Col_.plot_histogram, (0.1, 0.5, 0.3, 1))
        self._renderer: Any = PygameRenderer()  # type: ignore[no-untyped-call]
        self._status, self._save_bar = StatusLines(state), SaveBar(state)
        self._tabs: dict[str, Callable[[FrameResult | None], None]] = {
            "Set-up": SetupTab(state).draw,
            "Face": FaceTab(state, lesson).draw,
            "Shapes": partial(draw_gains, state.store),
            "Outputs": OutputsTab(state).draw,
        }

    def handle(self, event: pygame.event.Event) -> bool:
        """Hand it an event. True if that was typing, which is then no key of the window's."""
        # The library takes letters from key presses, which lose some of those typed quickly. It
        # passes on wheels and side buttons as buttons that Dear ImGui lacks.
        if event.type == pygame.TEXTINPUT:
            imgui.get_io().add_input_characters_utf8(event.text)
        elif event.type in _KEYS:
            if event.type == pygame.KEYUP and event.key in self._renderer.modifier_map:
                self._end_shortcut()
            self._renderer.process_event(pygame.event.Event(event.type, key=event.key, unicode=""))
        elif event.type == pygame.MOUSEMOTION:
            zoom = self._window.pixel_ratio / self._scale()
            imgui.get_io().add_mouse_pos_event(event.pos[0] * zoom, event.pos[1] * zoom)
        elif event.type == pygame.MOUSEWHEEL or (
            event.type in _CLICKS and event.button in _BUTTONS
        ):
            self._renderer.process_event(event)
        return event.type in _KEYS and imgui.get_io().want_text_input

    def free_area(self) -> tuple[int, int]:
        """The pixels of the window that are left for the view, or all of a narrow one."""
        (width, height), scale = self._window.pixels, self._scale()
        left = round(width - (_WIDTH + 2 * _MARGIN) * scale)
        return left if left >= _MIN_FREE_WIDTH * scale else width, height

    def draw(self, result: FrameResult | None, frames: int) -> bool:
        """False if it has been closed. `frames` is how many the mirror has drawn."""
        io, scale = imgui.get_io(), self._scale()
        width, height = (side / scale for side in self._window.pixels)
        io.display_size = imgui.ImVec2(width, height)
        io.display_framebuffer_scale = imgui.ImVec2(scale, scale)
        self._renderer.process_inputs()
        imgui.new_frame()
        imgui.push_font(None, _FONT_SIZE)
        panel_width = min(_WIDTH, width - 2 * _MARGIN)
        imgui.set_next_window_pos((width - panel_width - _MARGIN, _MARGIN))
        imgui.set_next_window_size((panel_width, min(_MAX_HEIGHT, height - 2 * _MARGIN)))
        _, still_open = imgui.begin("Mien", True, _FIXED)
        self._contents(result, frames)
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

    def _contents(self, result: FrameResult | None, frames: int) -> None:
        """Whatever comes and goes is at the foot, so that no control moves under the pointer."""
        self._heading()
        self._status.draw_rates(result, frames)
        if imgui.begin_tab_bar("tabs"):
            for name, draw in self._tabs.items():
                if imgui.begin_tab_item(name)[0]:
                    imgui.begin_child(name, (0, -4 * imgui.get_frame_height_with_spacing()))
                    imgui.push_item_width(-9 * imgui.get_font_size())
                    draw(result)
                    imgui.pop_item_width()
                    imgui.end_child()
                    imgui.end_tab_item()
            imgui.end_tab_bar()
        imgui.separator()
        self._save_bar.draw()
        self._status.draw_warnings(result)

    def _scale(self) -> float:
        """Pixels to one of the panel's units."""
        return max(self._window.content_scale, min(self._window.pixels) / _REFERENCE_SIDE)
