"""The manual's `open_context(visible=False)` inside a pygame game that has a display of its own."""

import sys

import pytest

from programs import started, wait_for

GAME = """
import sys
import pygame
from OpenGL import GL
from avatar.render.canvas import Canvas
from avatar.render.context import close_context, open_context
from avatar.render.look import Look, Plain
from avatar.render.stage import Stage
from avatar.rig import Pose, load_character

order = sys.argv[1]
flags = {"software": 0, "scaled": pygame.SCALED, "gl": pygame.OPENGL}[sys.argv[2]]

def open_mien():
    open_context((64, 64), visible=False)
    return Stage(load_character("walter"), Look(Plain((0, 0, 1)))), Canvas((64, 64))

def draw_mien():
    stage.draw(Pose(), canvas)
    picture = canvas.read_rgba()
    assert picture[0, 0].tolist() == [0, 0, 255, 255] and picture[32, 32, 0] > 99

if order == "before":
    stage, canvas = open_mien()
    draw_mien()
pygame.init()
screen = pygame.display.set_mode((320, 200), flags | pygame.DOUBLEBUF)
pygame.display.set_caption("Game")
size = pygame.display.get_window_size()
if flags == pygame.OPENGL:
    # Only the game's own context has this colour, and a core profile has no matrices.
    GL.glClearColor(1, 0, 0, 1)
    GL.glMatrixMode(GL.GL_PROJECTION)
if order == "after":
    stage, canvas = open_mien()

def play(each_frame):
    while not any(event.type == pygame.QUIT for event in pygame.event.get()):
        each_frame()
        GL.glClear(GL.GL_COLOR_BUFFER_BIT) if flags == pygame.OPENGL else screen.fill(colour)
        pygame.display.flip()
        pygame.time.wait(20)
    assert (pygame.display.get_window_size(), pygame.display.get_surface()) == (size, screen)

colour = "red"
play(draw_mien)
stage.release()
close_context()
colour = "yellow"
if flags == pygame.OPENGL:
    assert GL.glGetIntegerv(GL.GL_MATRIX_MODE) == GL.GL_PROJECTION
    GL.glClearColor(1, 1, 0, 1)
play(lambda: None)
stage, canvas = open_mien()
pygame.quit()
draw_mien()
"""


@pytest.mark.parametrize("display", ["software", "scaled", "gl"])
@pytest.mark.parametrize("order", ["before", "after"])
def test_the_game_keeps_its_display_and_its_close_button(desktop, order, display):
    def shows(colour):
        assert run.poll() is None, run.stderr.read()
        return (desktop.screen() == colour).all(axis=2).sum() >= 320 * 200

    game, settings = [sys.executable, "-c", GAME], {"SDL_AUDIODRIVER": "dummy"}
    with started(
        desktop.folder, order, display, program=game, DISPLAY=desktop.name, **settings
    ) as run:
        for colour in ((255, 0, 0), (255, 255, 0)):
            wait_for(lambda colour=colour: shows(colour))
            wait_for(lambda: desktop.focused() == desktop.find("Game"))
            desktop.xdotool("key", "alt+F4")
        assert run.wait(60) == 0, run.stderr.read()
