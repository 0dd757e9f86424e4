import pytest

from avatar.render.context import close_context, open_context
from avatar.render.gl import GL
from avatar.rig import load_character


@pytest.fixture(scope="module")
def context():
    open_context((64, 64), visible=False)
    yield
    fault = GL.glGetError()
    close_context()
    assert fault == GL.GL_NO_ERROR


@pytest.fixture(scope="package")
def walter():
    return load_character("walter")
