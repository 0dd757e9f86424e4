from contextlib import ExitStack, closing

import pytest

from benchmarks.cameraman import PtzTestbed
from benchmarks.ptz_simulator import MODELS, Simulator


@pytest.fixture
def make_rig():
    """A link to a simulated camera. Other keywords change the model."""
    with ExitStack() as stack:

        def make(name="4035UHS", style="sony", seed=0, mute=False, **changes):
            simulator = Simulator(MODELS[name]._replace(**changes), style, seed, mute)
            return stack.enter_context(closing(PtzTestbed(simulator)))

        yield make
