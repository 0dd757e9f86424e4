import subprocess
import sys

import pytest

from avatar.behaviour import BEHAVIOURS, create_behaviour
from avatar.rig import Pose


@pytest.mark.parametrize("name", BEHAVIOURS)
def test_every_row_makes_a_behaviour(name):
    behaviour = create_behaviour(name, exaggeration=1.0, rules=())
    assert isinstance(behaviour.update(None, 0), Pose)


def test_the_table_and_the_scene_records_need_no_numpy():
    script = "import sys, avatar.behaviour.script; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
