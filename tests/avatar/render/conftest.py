import pytest

from avatar.render.context import offscreen
from avatar.render.gl import GL
from avatar.rig import load_character


@pytest.fixture(scope="module")
def context():
    with offscreen():
        yield
        assert GL.glGetError() == GL.GL_NO_ERROR


@pytest.fixture(scope="package")
def walter():
    return load_character("walter")
