"""`mien portrait`: one picture of a character."""

from argparse import Namespace

from avatar.behaviour.expressions import still_pose
from avatar.files import OutputFile, check_transparency, claim_output
from avatar.render.canvas import Canvas
from avatar.render.context import offscreen
from avatar.render.stage import Stage
from avatar.runtime.characters import load_and_report
from avatar.scene.appearance import is_transparent, look_of
from avatar.scene.loading import chosen_scene
from avatar.scene.options import input_files
from avatar.scene.schema import Scene
from avatar.video import snapshot
from perception.names import Emotion


def run(options: Namespace) -> int:
    """Draw the character with no window, and save the picture."""
    scene = chosen_scene(options)
    inputs = input_files(options, scene)
    output = claim_output(options.output, snapshot.SUFFIXES, force=options.force, inputs=inputs)
    with output:
        _draw(scene, output, options)
    return 0


def _draw(scene: Scene, output: OutputFile, options: Namespace) -> None:
    if is_transparent(scene):
        check_transparency(output.path, snapshot.TRANSPARENT_SUFFIXES)
    character = load_and_report(scene.character)
    with offscreen():
        canvas = Canvas(options.size)
        pose = still_pose(Emotion(options.emotion), dict(options.shape))
        Stage(character, look_of(scene)).draw(pose, canvas)
        snapshot.save_rgba(canvas.read_rgba(), output, transparent=canvas.transparent)
