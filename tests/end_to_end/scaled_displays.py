"""Makes SDL on X11 behave as its source says that it does on other systems' scaled displays."""

from ctypes import c_char_p

import pygame

from avatar.render import sdl


def retina():
    """Sizes and the pointer are in points, and a window that asks has two pixels to each."""

    class Window(pygame.Window):
        def __init__(self, title, size, place, **flags):
            self.ratio = 2 if flags.get("allow_high_dpi") else 1
            super().__init__(title, [side * self.ratio for side in size], place, **flags)

        @property
        def size(self):
            return tuple(side // self.ratio for side in super().size)

    def in_points(*arguments, real=pygame.event.get, **named):
        return [halved(event) for event in real(*arguments, **named)]

    def halved(event):
        if hasattr(event, "pos"):
            event.pos = tuple(each // 2 for each in event.pos)
        return event

    pygame.Window, pygame.event.get = Window, in_points
    pygame.event.wait = lambda timeout, real=pygame.event.wait: halved(real(timeout))


def windows150():
    """A process that is not DPI-aware by SDL's start is told 96 DPI, and is stretched by half."""
    library, aware = sdl.library(), []
    library.SDL_GetHint.restype = c_char_p

    def init(real=pygame.display.init):
        aware.append(library.SDL_GetHint(b"SDL_WINDOWS_DPI_AWARENESS") == b"permonitorv2")
        real()

    class Window(pygame.Window):
        def __init__(self, title, size, place, **flags):
            stretched = size if aware[0] else [side * 3 // 2 for side in size]
            super().__init__(title, stretched, place, **flags)

    def dpi(_display, _diagonal, across, _down):
        across.value = 144 if aware[0] else 96

    pygame.Window, pygame.display.init, library.SDL_GetDisplayDPI = Window, init, dpi
    pygame.display.get_driver = lambda: "windows"
