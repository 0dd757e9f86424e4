"""The panel's layout, and the window's input to it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pygame
from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui
from imgui_bundle.python_backends.pygame_backend import PygameRenderer

from avatar.mirror.lesson import MirrorLesson
from avatar.mirror.panel import theme
from avatar.mirror.panel.avatar import AvatarTab
from avatar.mirror.panel.fonts import BODY, ICON, SMALL, TITLE, FontLoader, font
from avatar.mirror.panel.hotkeys import HotkeysTab
from avatar.mirror.panel.painting import fill_item, item_bounds, write
from avatar.mirror.panel.shapes import ShapesTab
from avatar.mirror.panel.stage import StageTab
from avatar.mirror.panel.status import StatusLines, draw_messages, messages_height
from avatar.mirror.panel.tabs import FaceTab, OutputsTab, SaveBar, SetupTab
from avatar.mirror.panel.theme import px
from avatar.mirror.panel.voice import VoiceTab, level_meter
from avatar.mirror.panel.widgets import icon_button, tooltip
from avatar.mirror.state import MirrorState
from avatar.render.overlays.card import DIM, TEXT
from avatar.render.overlays.microphone import RED
from avatar.render.window import Window
from avatar.runtime.pipeline import FrameResult

_WIDTH, _MARGIN, _REFERENCE_SIDE = 440, 12, 900
_MIN_FREE_SIDE, _UPRIGHT_SHARE = 200, 0.62
# In a window smaller than this the panel shrinks, but no further than its text can be read.
_FULL_SIZE, _MIN_SHRINK = (380, 460), 0.8
_TALL_ENOUGH_FOR_ICONS = 500
_METER_WIDTH = 40
_KEYS = (pygame.KEYDOWN, pygame.KEYUP)
_CLICKS = (pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP)
_BUTTONS = (pygame.BUTTON_LEFT, pygame.BUTTON_MIDDLE, pygame.BUTTON_RIGHT)
_FIXED = (
    imgui.WindowFlags_.no_decoration
    | imgui.WindowFlags_.no_move
    | imgui.WindowFlags_.no_scroll_with_mouse
)


class _Tab(NamedTuple):
    name: str
    icon: str
    draw: Callable[[FrameResult | None], None]


def _tabs(state: MirrorState, lesson: MirrorLesson) -> tuple[_Tab, ...]:
    return (
        _Tab("Set-up", icons.ICON_FA_VIDEO, SetupTab(state).draw),
        _Tab("Avatar", icons.ICON_FA_USER_GEAR, AvatarTab(state).draw),
        _Tab("Stage", icons.ICON_FA_LIGHTBULB, StageTab(state).draw),
        _Tab("Face", icons.ICON_FA_FACE_SMILE, FaceTab(state, lesson).draw),
        _Tab("Voice", icons.ICON_FA_MICROPHONE, VoiceTab(state).draw),
        _Tab("Shapes", icons.ICON_FA_SLIDERS, ShapesTab(state.store, lesson).draw),
        _Tab("Hotkeys", icons.ICON_FA_KEYBOARD, HotkeysTab(state).draw),
        _Tab("Outputs", icons.ICON_FA_TOWER_BROADCAST, OutputsTab(state).draw),
    )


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
        self._microphone = state.switcher.microphone
        self._context = imgui.create_context()
        imgui.get_io().set_ini_filename("")
        imgui.get_io().config_drag_click_to_input_text = True
        self._renderer: Any = PygameRenderer()  # type: ignore[no-untyped-call]
        self._fonts, self._themed_scale = FontLoader(state.session.notices.info), 0.0
        self._status, self._save_bar = StatusLines(state), SaveBar(state)
        self._tabs = _tabs(state, lesson)
        self._tab = self._tabs[0]
        self._pointed_at = self._dragged = self._has_popup = False

    def handle(self, event: pygame.event.Event) -> bool:
        """Hand it an event. True if that was typing or its own pointer's, and so not the window's.

        A drag belongs to whichever of the two it began on.
        """
        io = imgui.get_io()
        # The library takes letters from key presses, which lose some of those typed quickly. It
        # passes on wheels and side buttons as buttons that Dear ImGui lacks.
        if event.type == pygame.TEXTINPUT:
            io.add_input_characters_utf8(event.text)
        elif event.type in _KEYS:
            if event.type == pygame.KEYUP and event.key in self._renderer.modifier_map:
                self._end_shortcut()
            self._renderer.process_event(pygame.event.Event(event.type, key=event.key, unicode=""))
            return io.want_text_input
        elif event.type == pygame.MOUSEWHEEL:
            self._renderer.process_event(event)
            return self._pointed_at
        elif event.type == pygame.MOUSEMOTION:
            self._point(event.pos)
            return self._dragged if any(event.buttons) else self._pointed_at
        elif event.type in _CLICKS and event.button in _BUTTONS:
            self._point(event.pos)
            self._renderer.process_event(event)
            if event.type == pygame.MOUSEBUTTONDOWN:
                self._dragged = self._pointed_at or self._has_popup
            return self._dragged
        return False

    def free_area(self) -> tuple[int, int]:
        """The pixels at the window's bottom left that are left for the view, or all of them."""
        return self._layout()[1]

    def draw(self, result: FrameResult | None, frames: int) -> bool:
        """False if it has been closed. `frames` is how many the mirror has drawn."""
        if (scale := self._scale()) != self._themed_scale:
            theme.apply_theme(scale)
            self._themed_scale = scale
        self._fonts.update()
        imgui.get_io().display_size = imgui.ImVec2(*self._window.pixels)
        self._renderer.process_inputs()
        imgui.new_frame()
        bounds = self._layout()[0]
        imgui.set_next_window_pos(bounds.topleft)
        imgui.set_next_window_size(bounds.size)
        with font(BODY):
            imgui.begin("Mien", None, _FIXED)
            closed = self._header(result, frames)
            self._heading()
            self._tab_bar()
            self._body(result)
            self._has_popup = imgui.is_popup_open("", imgui.PopupFlags_.any_popup)
            imgui.end()
        imgui.render()
        self._renderer.render(imgui.get_draw_data())
        return not closed

    def close(self) -> None:
        """Free what it holds in OpenGL."""
        self._renderer.shutdown()
        imgui.destroy_context(self._context)

    def _point(self, position: tuple[int, int]) -> None:
        x, y = (each * self._window.pixel_ratio for each in position)
        imgui.get_io().add_mouse_pos_event(x, y)
        # Dear ImGui knows only at its next frame, which a quick click does not wait for.
        self._pointed_at = self._has_popup or self._layout()[0].collidepoint(x, y)

    def _end_shortcut(self) -> None:
        """Dear ImGui misses a shortcut whose Ctrl comes up in the frame that its letter goes down.

        It takes one change of a key a frame, so lifting the letter first holds Ctrl until the next.
        """
        for key, known in self._renderer.key_map.items():
            if key not in self._renderer.modifier_map:
                imgui.get_io().add_key_event(known, False)

    def _header(self, result: FrameResult | None, frames: int) -> bool:
        """True if its cross was pressed."""
        side, width = imgui.get_frame_height(), imgui.get_content_region_avail().x
        with font(TITLE):
            imgui.text_unformatted("Mien")
        _, top, right, bottom = item_bounds()
        if self._microphone.status.name:
            y = (top + bottom) / 2
            left = write(icons.ICON_FA_MICROPHONE, (right + px(12), y), RED, BODY) + px(6)
            level_meter(left, right := left + px(_METER_WIDTH), y, self._microphone.level)
        end = imgui.get_item_rect_min().x + width - side - px(6)
        lines = self._status.rates(result, frames)
        for line, shift in zip(lines, (-px(8), px(8)), strict=True):
            place = end, (top + bottom) / 2 + shift
            write(line, place, DIM, SMALL, align=1, width=end - right - px(12))
        imgui.same_line(imgui.get_cursor_pos_x() + width - side)
        return icon_button("Close", icons.ICON_FA_XMARK, "Close the panel (P)")

    def _tab_bar(self) -> None:
        """Each tab has its icon over its name, or only one of them where room is short."""
        with font(SMALL):
            widths = [imgui.calc_text_size(tab.name).x for tab in self._tabs]
        room = imgui.get_content_region_avail().x
        padding = (room - sum(widths)) / len(widths)
        named = padding >= px(6)
        stacked = named and imgui.get_window_height() >= px(_TALL_ENOUGH_FOR_ICONS)
        imgui.dummy((0, px(2)))
        current = self._tab
        for tab, width in zip(self._tabs, widths, strict=True):
            if tab is not self._tabs[0]:
                imgui.same_line(0, 0)
            across = width + padding if named else room / len(widths)
            if imgui.invisible_button(tab.name, (max(1, across), px(52 if stacked else 30))):
                self._tab = tab
            left, top, right, bottom = item_bounds()
            x, y, hovered = (left + right) / 2, (top + bottom) / 2, imgui.is_item_hovered()
            if tab is current or hovered:
                fill_item(theme.SELECTED if tab is current else theme.CARD)
            colour = theme.ACCENT if tab is current else TEXT if hovered else DIM
            if named:
                write(tab.name, (x, y + px(13) * stacked), colour, SMALL, align=0.5)
            if stacked or not named:
                write(tab.icon, (x, y - px(9) * stacked), colour, ICON, align=0.5)
            tooltip("" if named else tab.name)

    def _body(self, result: FrameResult | None) -> None:
        """Messages take their room from the tab's foot, so no control moves under the pointer."""
        gap, room = imgui.get_style().item_spacing.y, imgui.get_content_region_avail()
        foot = imgui.get_frame_height() + 2 * gap
        messages = self._status.messages(result)
        foot += (height := min(messages_height(messages, room.x), room.y // 3))
        # The scroll bar lies in the panel's own padding, so that rows end where the header does.
        imgui.set_next_window_content_size((room.x, 0))
        imgui.set_cursor_pos((0, imgui.get_cursor_pos_y() + gap))
        imgui.push_style_var_y(imgui.StyleVar_.window_padding, 0)
        imgui.begin_child(
            self._tab.name,
            (imgui.get_window_width() - px(2), max(1, room.y - foot - gap)),
            imgui.ChildFlags_.always_use_window_padding,
            imgui.WindowFlags_.no_background,
        )
        imgui.pop_style_var()
        self._tab.draw(result)
        imgui.end_child()
        if messages and draw_messages(messages, height - gap):
            self._status.dismiss()
        imgui.set_cursor_pos_y(imgui.get_cursor_pos_y() + gap)
        self._save_bar.draw()

    def _layout(self) -> tuple[pygame.Rect, tuple[int, int]]:
        """Its bounds and the view's size. It is beside the view, above it, or else over it."""
        (width, height), scale = self._window.pixels, self._scale()
        margin, least = round(_MARGIN * scale), _MIN_FREE_SIDE * scale
        bounds = pygame.Rect(0, 0, width, height)
        beside, below = width - round(_WIDTH * scale) - 2 * margin, (1 - _UPRIGHT_SHARE) * height
        if height > width and below >= least:
            bounds.height -= round(below)
            free = width, round(below)
        else:
            bounds.width -= max(0, beside)
            bounds.right = width
            free = beside if beside >= least else width, height
        return bounds.inflate(-2 * margin, -2 * margin), free

    def _scale(self) -> float:
        """Pixels to one of the panel's units."""
        pixels = self._window.pixels
        full = max(self._window.content_scale, min(pixels) / _REFERENCE_SIDE)
        fitting = min(side / needed for side, needed in zip(pixels, _FULL_SIZE, strict=True))
        return max(_MIN_SHRINK * full, min(full, fitting))
