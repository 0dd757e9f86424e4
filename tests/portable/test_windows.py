"""What only Windows does to a program, done through the calls that Windows itself uses."""

import ctypes
import json
import sys
import tomllib
from contextlib import suppress
from ctypes import byref, wintypes

import psutil
import pytest

from portable.runs import SMILE, frames_of, mirror, on_screen, recording
from programs import ROOT

kernel32, user32 = ctypes.WinDLL("kernel32"), ctypes.WinDLL("user32")
CTRL_CLOSE_EVENT, CTRL_SHUTDOWN_EVENT = 2, 6
WM_CLOSE, WM_QUERYENDSESSION, WM_ENDSESSION = 0x10, 0x11, 0x16
MOUSEEVENTF_LEFTDOWN, MOUSEEVENTF_LEFTUP, KEYEVENTF_KEYUP = 2, 4, 2
PROCESS_ALL_ACCESS = 0x1FFFFF
SPY = [sys.executable, ROOT / "tests/end_to_end/panel_spy.py"]


def interpreter_of(run):
    """mien.exe starts an environment's python.exe, which starts the real one."""
    family = psutil.Process(run.process.pid).children(recursive=True)
    return max(family, key=psutil.Process.num_threads)


def windows_of(process):
    found = []

    @ctypes.WINFUNCTYPE(wintypes.BOOL, wintypes.HWND, wintypes.LPARAM)
    def note(window, _):
        user32.GetWindowThreadProcessId(window, byref(owner := wintypes.DWORD()))
        if owner.value == process.pid:
            found.append(window)
        return True

    user32.EnumWindows(note, 0)
    return found


def answers(window, message, wparam):
    return user32.SendMessageTimeoutW(window, message, wparam, 0, 0, 60_000, None)


def end_session(process):
    windows = windows_of(process)
    assert all(answers(window, WM_QUERYENDSESSION, 0) for window in windows)
    for window in windows:
        answers(window, WM_ENDSESSION, 1)


def send_console_event(process, event):
    """The console starts a thread at CtrlRoutine, whose address is the same in every process."""
    routine = ctypes.WinDLL("kernelbase").CtrlRoutine
    handle = kernel32.OpenProcess(PROCESS_ALL_ACCESS, False, process.pid)
    thread = kernel32.CreateRemoteThread(handle, None, 0, routine, event, 0, None)
    assert thread
    assert kernel32.WaitForSingleObject(thread, 60_000) == 0


@pytest.mark.parametrize("event", [None, CTRL_CLOSE_EVENT, CTRL_SHUTDOWN_EVENT])
def test_a_logoff_a_closed_console_and_a_shutdown_wait_for_the_files(folder, event):
    with recording(folder) as run:
        process = interpreter_of(run)
        send_console_event(process, event) if event else end_session(process)
        # Windows ends a process as soon as it has answered.
        with suppress(psutil.Error):
            process.kill()
        run.process.communicate(timeout=60)
    run.assert_files_are_finished()


def test_a_logoff_that_is_called_off_stops_nothing(folder):
    with recording(folder) as run:
        windows = windows_of(interpreter_of(run))
        assert windows and all(answers(window, WM_ENDSESSION, 0) for window in windows)
        run.goes_on()
        run.stop()


def test_a_launchers_kill_of_mien_exe_leaves_no_python_behind(folder):
    with mirror(folder, SMILE, "--headless") as run:
        run.goes_on(1)
        process = interpreter_of(run)
        run.process.kill()
        process.wait(60)


class Operator:
    """Works the panel with Windows's own pointer. panel_spy.py tells where its controls are."""

    def __init__(self, run):
        self._run = run
        run.goes_on(1)
        self._process, self.window = interpreter_of(run), None
        self.turn_to_new_window()

    def turn_to_new_window(self):
        def in_front():
            window = user32.GetForegroundWindow()
            return window != self.window and window in windows_of(self._process) and window

        self.window = self._run.wait_for(in_front)

    def _state(self):
        def read():
            with suppress(OSError):
                return json.loads((self._run.folder / "panel.json").read_bytes())

        return self._run.wait_for(read)

    def _settle(self):
        frames = self._state()["frames"]
        self._run.wait_for(lambda: self._state()["frames"] > frames + 2)

    def press(self, letter):
        code = ord(letter.upper())
        for flags in (0, KEYEVENTF_KEYUP):
            user32.keybd_event(code, user32.MapVirtualKeyW(code, 0), flags, None)

    def click(self, label):
        left, top, right, bottom = self._run.wait_for(lambda: self._state()["places"].get(label))
        point = wintypes.POINT(round(left + 0.3 * (right - left)), round((top + bottom) / 2))
        user32.ClientToScreen(self.window, byref(point))
        user32.SetCursorPos(point.x, point.y)
        self._settle()
        for flags in (MOUSEEVENTF_LEFTDOWN, MOUSEEVENTF_LEFTUP):
            user32.mouse_event(flags, 0, 0, 0, None)
            self._settle()


@on_screen
def test_the_panel_changes_and_saves_the_scene_and_closing_the_window_ends_its_recording(folder):
    (scene := folder / "scène Ł.toml").write_text("# Zoë à Łódź\n", encoding="utf-8")
    with mirror(folder, SMILE, "--scene", scene, "--size", "640x560", program=SPY) as run:
        operator = Operator(run)
        operator.press("p")
        for label in ("Character", "maxine", "Outputs", "Record", "Save scene"):
            operator.click(label)
        user32.PostMessageW(operator.window, WM_CLOSE, 0, 0)
        run.ends()
    saved = scene.read_text(encoding="utf-8")
    assert "# Zoë à Łódź" in saved
    assert tomllib.loads(saved)["character"] == "maxine"
    (video,) = folder.glob("mien-*.mp4")
    assert len(frames_of(video)) > 1


@on_screen
def test_a_streams_controls_open_in_a_window_of_their_own(folder):
    with mirror(folder, SMILE, "--scene", "stream", "--size", "160x90", program=SPY) as run:
        operator = Operator(run)
        operator.press("p")
        operator.turn_to_new_window()
        for label in ("Behaviour", "mimic", "Save scene"):
            operator.click(label)
        run.stop()
    assert tomllib.loads((folder / "scene.toml").read_text())["behaviour"] == "mimic"
