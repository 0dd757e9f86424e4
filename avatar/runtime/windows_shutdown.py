"""Time to finish when Windows closes the console, logs off or shuts down.

Windows ends a process as soon as it has answered such a notice, so the handlers here never return:
the process ends by itself, or Windows ends it some five seconds later.
"""

import ctypes
import sys
import threading
from collections.abc import Callable
from ctypes import wintypes

assert sys.platform == "win32"

_CTRL_CLOSE_EVENT, _CTRL_LOGOFF_EVENT, _CTRL_SHUTDOWN_EVENT = 2, 5, 6
_WM_ENDSESSION = 0x16
_GWLP_WNDPROC = -4
_FIRST_TO_SHUT_DOWN = 0x3FF

_MESSAGE = (wintypes.HWND, wintypes.UINT, wintypes.WPARAM, wintypes.LPARAM)
_WindowProcedure = ctypes.WINFUNCTYPE(wintypes.LPARAM, *_MESSAGE)
_ConsoleHandler = ctypes.WINFUNCTYPE(wintypes.BOOL, wintypes.DWORD)

_kernel32, _user32 = ctypes.WinDLL("kernel32"), ctypes.WinDLL("user32")
_user32.CreateWindowExW.restype = wintypes.HWND
_user32.SetWindowLongPtrW.argtypes = (wintypes.HWND, ctypes.c_int, _WindowProcedure)
_user32.DefWindowProcW.argtypes, _user32.DefWindowProcW.restype = _MESSAGE, wintypes.LPARAM


def delay_shutdown(request_stop: Callable[[], bool]) -> None:
    """Call `request_stop` at each notice, and hold Windows back if it returns true.

    This lasts as long as the process, since removing a handler waits for it to return.
    """

    def finish() -> None:
        if request_stop():
            threading.Event().wait()

    def on_console_event(event: int) -> bool:
        if event in (_CTRL_CLOSE_EVENT, _CTRL_LOGOFF_EVENT, _CTRL_SHUTDOWN_EVENT):
            finish()
        return False

    def on_message(window: int, message: int, wparam: int, lparam: int) -> int:
        if message == _WM_ENDSESSION and wparam:
            finish()
        return int(_user32.DefWindowProcW(window, message, wparam, lparam))

    def listen() -> None:
        handler, procedure = _ConsoleHandler(on_console_event), _WindowProcedure(on_message)
        _kernel32.SetConsoleCtrlHandler(handler, True)
        # Once user32.dll is loaded, a logoff or a shutdown is told only to top-level windows.
        window = _user32.CreateWindowExW(0, "STATIC", None, *[0] * 5, *[None] * 4)
        _user32.SetWindowLongPtrW(window, _GWLP_WNDPROC, procedure)
        message = wintypes.MSG()
        while True:
            _user32.GetMessageW(ctypes.byref(message), None, 0, 0)
            _user32.DispatchMessageW(ctypes.byref(message))

    # mien.exe and a virtual environment's python.exe take this process with them when they end.
    _kernel32.SetProcessShutdownParameters(_FIRST_TO_SHUT_DOWN, 0)
    threading.Thread(target=listen, daemon=True).start()
