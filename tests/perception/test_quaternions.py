import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from perception.quaternions import nlerp, quaternion, quaternion_matrix

ROTATIONS = Rotation.random(60, rng=0)


def test_matrices_and_quaternions_agree_with_scipy():
    for rotation in ROTATIONS:
        assert quaternion(rotation.as_matrix()) == pytest.approx(rotation.as_quat(canonical=True))
        assert quaternion_matrix(rotation.as_quat()) == pytest.approx(rotation.as_matrix())


@pytest.mark.parametrize("sign", [1, -1])
def test_a_blend_goes_the_short_way_round(sign):
    for start, end in zip(ROTATIONS[::2], ROTATIONS[1::2], strict=True):
        middle = nlerp(tuple(start.as_quat()), tuple(sign * end.as_quat()), 0.5)
        expected = Slerp([0, 1], Rotation.concatenate([start, end]))(0.5).as_matrix()
        assert np.allclose(quaternion_matrix(middle), expected)
