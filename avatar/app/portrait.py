"""`mien portrait`: one picture of a character."""

import logging
from argparse import Namespace

from avatar.behaviour import still_pose
from avatar.files import plan_output
from avatar.render.canvas import Canvas
from avatar.render.context import close_context, open_context
from avatar.render.stage import Stage
from avatar.rig import DEFAULT_CHARACTER, load_character
from avatar.video import snapshot
from perception.names import Emotion

log = logging.getLogger(__name__)


def run(options: Namespace) -> int:
    """Draw the character with no window, and save the picture."""
    name = options.avatar or DEFAULT_CHARACTER
    output = plan_output(options.output, snapshot.SUFFIXES, force=options.force, inputs=[name])
    character = load_character(name)
    open_context(options.size, visible=False)
    try:
        canvas = Canvas(options.size)
        Stage(character).draw(still_pose(Emotion(options.emotion), dict(options.shape)), canvas)
        snapshot.save_picture(canvas.read(), output)
    finally:
        close_context()
    log.info("saved %s", output.resolve())
    return 0
