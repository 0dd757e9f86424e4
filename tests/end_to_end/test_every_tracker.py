import pytest

from programs import Receiver, decoded, mien


@pytest.mark.parametrize("tracker", ["blobs", "wireframe"])
def test_it_sends_a_real_smile_and_steers_the_camera_man(tmp_path, smile, tracker):
    with Receiver() as receiver:
        mien(
            tmp_path, "mirror", smile, "--tracker", tracker, "--headless", "--osc", receiver.option
        )
    assert [1, "joy"] in [each[1:3] for each in receiver.values("/mien/emotion")]
    assert max(receiver.values("/mien/face/0/shape/mouthSmileLeft")) > [0.4]
    options = ("--tracker", tracker, "--headless", "--size", "160x90", "-o", "a.mp4")
    mien(tmp_path, "cameraman", smile, *options)
    assert len(decoded(tmp_path / "a.mp4", "-f", "rawvideo", "-pix_fmt", "gray")) == 72 * 160 * 90
