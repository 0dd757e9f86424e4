"""The display, the OpenGL driver, and how fast it draws."""

from collections.abc import Iterator
from contextlib import closing
from itertools import cycle

from avatar.doctor.checks import TARGET_FPS, CheckResult, benchmark, fault, ok, warning
from avatar.errors import MienError

_SIZE = (1280, 720)
_HEADLESS = "Until then, `mien --headless --osc mien` works without OpenGL."


def check() -> Iterator[CheckResult]:
    """With a display, the test draws in a hidden window, so that it uses that display's driver."""
    try:
        yield from _check_opengl()
    except MienError as error:
        message, _, remedy = str(error).rpartition(". ")
        yield fault(message or remedy, f"{remedy} {_HEADLESS}" if message else _HEADLESS)


def _check_opengl() -> Iterator[CheckResult]:
    # Importing these fails on a computer that has no OpenGL library.
    from avatar.render.context import OffscreenContext, has_display
    from avatar.render.gl import GL, is_software
    from avatar.render.window import Window

    if on_display := has_display():
        yield ok("There is a display for the window")
    else:
        remedy = "Run Mien from the desktop. --headless and --record work without one."
        yield warning("No display was found, so no window can open", remedy)
    context = Window(_SIZE, hidden=True) if on_display else OffscreenContext()
    with closing(context), context.current():
        renderer, version = (GL.glGetString(n).decode() for n in (GL.GL_RENDERER, GL.GL_VERSION))
        driver = f"OpenGL {version} on {renderer}"
        if is_software():
            remedy = "That works. If there is a graphics card, install its driver for more speed."
            yield warning(f"{driver}, which draws on the processor", remedy)
        else:
            yield ok(driver)
        yield _check_speed()


def _check_speed() -> CheckResult:
    from avatar.behaviour.expressions import still_pose
    from avatar.render.canvas import Canvas
    from avatar.render.gl import GL
    from avatar.render.stage import Stage
    from avatar.rig import DEFAULT_CHARACTER, Pose, load_character
    from perception.names import Emotion

    stage, canvas = Stage(load_character(DEFAULT_CHARACTER)), Canvas(_SIZE)

    def draw(pose: Pose) -> None:
        stage.draw(pose, canvas)
        GL.glFinish()

    _, rate = benchmark(draw, cycle([still_pose(each, {}) for each in Emotion]))
    message = f"Draws the character at {_SIZE[0]}x{_SIZE[1]} at {rate:.0f} fps"
    remedy = "Use a smaller picture, such as --size 854x480. OSC keeps its rate either way."
    return warning(message, remedy) if rate < TARGET_FPS else ok(message)
