"""The display, the OpenGL driver, and how fast it draws."""

import time
from collections.abc import Iterator
from contextlib import closing
from itertools import cycle, islice

from avatar.doctor.checks import FULL_RATE, CheckResult, CheckStatus
from avatar.errors import MienError

_SIZE = (1280, 720)
_MOST_FRAMES, _MOST_SECONDS = 120, 1.0
_WITHOUT = "Until then, `mien --headless --osc mien` works without OpenGL."


def check() -> Iterator[CheckResult]:
    """Where there is a display it is that display's driver that draws, in a hidden window."""
    try:
        yield from _with_opengl()
    except MienError as error:
        fact, _, remedy = str(error).rpartition(". ")
        yield CheckResult(
            CheckStatus.FAULT, fact or remedy, f"{remedy} {_WITHOUT}" if fact else _WITHOUT
        )


def _with_opengl() -> Iterator[CheckResult]:
    # Importing these fails on a computer that has no OpenGL library.
    from avatar.render.context import OffscreenContext, has_display
    from avatar.render.gl import GL, is_software
    from avatar.render.window import Window

    if seen := has_display():
        yield CheckResult(CheckStatus.OK, "There is a display for the window")
    else:
        remedy = "Run Mien from the desktop. --headless and --record work without one."
        yield CheckResult(
            CheckStatus.WARNING, "No display was found, so no window can open", remedy
        )
    context = Window(_SIZE, hidden=True) if seen else OffscreenContext()
    with closing(context), context.current():
        renderer, version = (GL.glGetString(n).decode() for n in (GL.GL_RENDERER, GL.GL_VERSION))
        driver = f"OpenGL {version} on {renderer}"
        if is_software():
            remedy = "That works. If there is a graphics card, install its driver for more speed."
            yield CheckResult(
                CheckStatus.WARNING, f"{driver}, which draws on the processor", remedy
            )
        else:
            yield CheckResult(CheckStatus.OK, driver)
        yield _speed()


def _speed() -> CheckResult:
    from avatar.behaviour.expressions import still_pose
    from avatar.render.canvas import Canvas
    from avatar.render.gl import GL
    from avatar.render.stage import Stage
    from avatar.rig import DEFAULT_CHARACTER, load_character
    from perception.names import Emotion

    stage, canvas = Stage(load_character(DEFAULT_CHARACTER)), Canvas(_SIZE)
    # The clock starts after the first picture, at which the driver compiles its shaders.
    ends: list[float] = []
    for pose in islice(cycle([still_pose(each, {}) for each in Emotion]), _MOST_FRAMES):
        stage.draw(pose, canvas)
        GL.glFinish()
        ends.append(time.perf_counter())
        if ends[-1] - ends[0] > _MOST_SECONDS:
            break
    rate = (len(ends) - 1) / (ends[-1] - ends[0])
    fact = f"Draws the character at {_SIZE[0]}x{_SIZE[1]} at {rate:.0f} fps"
    if rate < FULL_RATE:
        remedy = "Use a smaller picture, such as --size 854x480. OSC keeps its rate either way."
        return CheckResult(CheckStatus.WARNING, fact, remedy)
    return CheckResult(CheckStatus.OK, fact)
