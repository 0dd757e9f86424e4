import os
import re
import runpy
import shutil
import subprocess
import sys
import sysconfig
import zipfile

import pytest
from setuptools.errors import BaseError

from programs import ROOT, environment, frame_times, need

MODELS = ROOT / "assets/perception/models"
BUILD = runpy.run_path(str(ROOT / "setup.py"))


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built by way of an sdist, from a copy of the tree that has no models in it."""
    tree = tmp_path_factory.mktemp("build") / "tree"
    skipped = shutil.ignore_patterns(".*", "*.tflite", "*.egg-info", "__pycache__", "build", "dist")
    shutil.copytree(ROOT, tree, ignore=skipped)
    env = os.environ | {"MIEN_MODELS": str(MODELS)}
    run(sys.executable, "-m", "build", "--no-isolation", tree, env=env)
    return next((tree / "dist").glob("*.whl"))


def test_the_wheel_holds_two_packages_the_models_and_their_licence(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert {n.split("/")[0] for n in names if "dist-info" not in n} == {"avatar", "perception"}
    for name in (*BUILD["MODEL_HASHES"], "LICENSE"):
        assert f"perception/assets/models/{name}" in names
    for name in ("mirror", "companion", "stream"):
        assert f"avatar/scenes/{name}.toml" in names


def test_plain_mien_records_the_demo_with_no_network_camera_or_display(wheel, tmp_path):
    need("unshare")
    offline = ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-root-user"])]
    if subprocess.run([*offline, "true"]).returncode:
        pytest.skip("this system does not let a user make a network namespace")
    site, home = tmp_path / "site", tmp_path / "home"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--target", site, wheel)
    home.mkdir()
    # The developer's own camera must not be opened.
    (site / "cv2_enumerate_cameras.py").write_text("enumerate_cameras = lambda backend: []")
    # With -S the libraries are found, and the editable install of the checkout is not.
    env = environment(home, PYTHONPATH=os.pathsep.join([str(site), sysconfig.get_path("purelib")]))
    command = [sys.executable, "-S", site / "bin/mien", "--size", "320x180"]
    done = run(*offline, *command, cwd=home, env=env)

    (recording,) = home.glob("*.mp4")
    assert "no camera" in done.stderr
    assert str(recording) in done.stderr
    assert set(re.findall(r" s  (\d) ", done.stdout)) >= set("1234567")
    assert len(frame_times(recording)) == len(frame_times(site / "avatar/assets/demo.mp4"))


def test_a_model_with_the_wrong_hash_is_refused(tmp_path, monkeypatch):
    given = shutil.copytree(MODELS, tmp_path / "given")
    (given / "face_detection_short_range.tflite").write_bytes(b"something else")
    monkeypatch.setenv("MIEN_MODELS", str(given))
    with pytest.raises(BaseError, match=r"short_range\.tflite has the wrong hash.*MIEN_MODELS"):
        BUILD["fetch_models"](tmp_path / "models")


@pytest.mark.parametrize(("impostor", "told"), [(False, "not be downloaded"), (True, "wrong hash")])
def test_a_bad_download_says_what_to_do(tmp_path, monkeypatch, impostor, told):
    if impostor:
        with zipfile.ZipFile(tmp_path / BUILD["WHEEL"], "w") as archive:
            info = "mediapipe-0.10.21.dist-info"
            archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0")
            archive.writestr(
                f"{info}/METADATA", "Metadata-Version: 2.1\nName: mediapipe\nVersion: 0.10.21"
            )
    monkeypatch.delenv("MIEN_MODELS", raising=False)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    with pytest.raises(BaseError, match=f"{told}.*set MIEN_MODELS"):
        BUILD["fetch_models"](tmp_path / "models")
