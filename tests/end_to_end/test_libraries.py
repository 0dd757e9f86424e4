"""Systems that lack a library, and environments that hold two builds of one."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest

from desktop import open_desktop
from programs import ROOT, environment, mien, started, wait_for
from stand_ins import on_startup

# Python announces each compiled module just before it asks the system to load it.
AT_LOAD = """
import os, sys
def loading(event, about):
    if event == "import" and about[1]:
        name, path = about[:2]
{}
sys.addaudithook(loading)
"""
REFUSAL = """
        if {package!r} in path:
            short = name.rpartition(".")[2]
            raise ImportError({words!r}.format(short), name=short, path=path)
"""
NO_DLL = "DLL load failed while importing {}: Le module spécifié est introuvable."
NO_FILE = ": cannot open shared object file: No such file or directory"
LACKS = {
    "windows": ("ai_edge_litert", NO_DLL, "Visual C++ Redistributable"),
    "windows N": ("cv2", NO_DLL, "Media Feature Pack"),
    "no GL": ("cv2", "libGL.so.1" + NO_FILE, "sudo apt install libgl1 libegl1 libglib2.0-0"),
    "no GLib": ("cv2", "libgthread-2.0.so.0" + NO_FILE, "libglib2.0-0"),
}


def lacking(folder, case):
    package, words, remedy = LACKS[case]
    return on_startup(folder, AT_LOAD.format(REFUSAL.format(package=package, words=words))), remedy


def python(folder, script, **env):
    command, env = [sys.executable, "-c", script], environment(folder, **env)
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


@pytest.mark.parametrize("case", LACKS)
def test_the_library_names_what_the_system_lacks(tmp_path, case):
    env, remedy = lacking(tmp_path, case)
    last = python(tmp_path, "from perception import Perceiver", **env).stderr.splitlines()[-1]
    assert "LibraryMissing" in last and remedy in last


@pytest.mark.parametrize("case", ["windows", "no GL"])
def test_the_doctor_names_what_the_system_lacks(tmp_path, case):
    env, remedy = lacking(tmp_path, case)
    done = mien(tmp_path, "doctor", "--only", "libraries", "--only", "tracking", status=1, **env)
    assert " ".join(done.stdout.split()).count(remedy) == done.stdout.count("FAULT") == 2


@pytest.mark.parametrize("case", ["windows", "no GL"])
@pytest.mark.parametrize("call", ["mirror demo --headless", "analyze demo -o a.csv"])
def test_a_command_names_what_the_system_lacks_in_one_line(tmp_path, case, call):
    env, remedy = lacking(tmp_path, case)
    (line,) = mien(tmp_path, *call.split(), status=1, **env).stderr.splitlines()
    assert remedy in line
    assert not list(tmp_path.glob("*.csv*"))


@pytest.mark.parametrize("order", ["cv2, av, pygame", "pygame, av, cv2"])
def test_macos_warns_of_no_duplicate_classes_and_other_lines_stay(tmp_path, order):
    runtime = """
        if name in ("cv2", "av._bundle", "pygame.base"):
            os.write(2, b"objc[71]: Class SDLView is implemented in both A and B.\\n")
            os.write(2, f"kept {name}\\n".encode())
    """
    script = f"""
import sys, sysconfig, numpy
from avatar.runtime.startup import guarded_imports
sysconfig.get_config_vars()  # They are in a module that is named after the real platform.
sys.platform = "darwin"
with guarded_imports():
    import {order}
print("after", file=sys.stderr)
"""
    said = python(tmp_path, script, **on_startup(tmp_path, AT_LOAD.format(runtime))).stderr
    assert sorted(said.splitlines()) == ["after", "kept av._bundle", "kept cv2", "kept pygame.base"]


class Site:
    """A folder at the front of the path, with made-up builds in it."""

    def __init__(self, folder):
        self.folder, self.path = folder, folder / "site"
        self.env = {"PYTHONPATH": f"{self.path}{os.pathsep}{ROOT}"}

    def install(self, name, package, text=""):
        info = self.path / f"{name.replace('-', '_')}-4.11.dist-info"
        for each in (info, self.path / package):
            each.mkdir(parents=True, exist_ok=True)
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 4.11\n")
        (info / "RECORD").write_text(f"{package}/__init__.py,,\n")
        (self.path / package / "__init__.py").write_text(text)

    def doctor(self, status):
        call = "doctor", "--only", "libraries"
        report = mien(self.folder, *call, status=status, **self.env).stdout
        return " ".join(report.split()), re.findall(r"(?m)^ +\S+ -m pip (.*)", report)


@pytest.mark.parametrize(
    ("other", "kept"),
    [("opencv-python-headless", "opencv-python"), ("opencv-contrib-python", None)],
)
def test_the_doctor_names_two_builds_of_opencv_and_keeps_the_fuller(tmp_path, other, kept):
    site = Site(tmp_path)
    site.install(other, "cv2")
    assert site.doctor(0)[1] == []
    site.install("opencv-python", "cv2")
    report, (removal, install) = site.doctor(0)
    assert re.search(r"warning opencv.* and opencv.* have overwritten", report)
    assert set(removal.split()) == {"uninstall", "-y", "opencv-python", other}
    assert install == f'install "{kept or other}==4.11"'


@pytest.mark.parametrize(("text", "verdict"), [("IS_CE = 1", "warning"), ("", "FAULT")])
def test_pygame_beside_pygame_ce_is_a_fault_if_it_came_last(tmp_path, text, verdict):
    site = Site(tmp_path)
    for name in ("pygame-ce", "pygame"):
        site.install(name, "pygame", text)
    report, commands = site.doctor(int(verdict == "FAULT"))
    assert re.search(f"{verdict} (Found )?pygame 4.11 and pygame-ce 4.11", report)
    assert commands == ["uninstall -y pygame pygame-ce", 'install "pygame-ce==4.11"']


@pytest.fixture
def half_uninstalled(tmp_path):
    """What is left when one of two builds of OpenCV has been uninstalled."""
    site = Site(tmp_path)
    site.install("opencv-python", "cv2")
    (site.path / "cv2/__init__.py").unlink()
    script = f"""
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, path=None, target=None: find(
    name, [{str(site.path)!r}] if name == "cv2" else path, target
)
"""
    site.env["PYTHONPATH"] += os.pathsep + on_startup(tmp_path, script)["PYTHONPATH"]
    return site


def test_the_doctor_mends_a_build_whose_files_went_with_another(half_uninstalled):
    report, commands = half_uninstalled.doctor(1)
    assert "FAULT The files of opencv-python 4.11 are missing" in report
    assert "Faults: 1." in report
    assert commands == ["uninstall -y opencv-python", 'install "opencv-python==4.11"']


def test_a_command_sends_the_user_of_such_a_build_to_the_doctor(tmp_path, half_uninstalled):
    done = mien(tmp_path, "analyze", "demo", "-o", "a.csv", status=1, **half_uninstalled.env)
    (line,) = done.stderr.splitlines()
    assert "cv2 is missing or damaged" in line and "mien doctor" in line


@pytest.fixture
def desktop(tmp_path):
    yield from open_desktop(tmp_path)


def test_a_program_that_uses_mien_can_still_show_pictures_with_opencv(tmp_path, desktop):
    script = """
import cv2, numpy, perception
from avatar.rig import load_character
from avatar.sources.source import open_source
picture = numpy.full((240, 320, 3), (255, 0, 255), numpy.uint8)
perception.Perceiver().process(picture, 0)
cv2.imshow("theirs", picture)
cv2.waitKey()
"""
    with started(tmp_path, script, program=[sys.executable, "-c"], DISPLAY=desktop.name) as run:

        def shown():
            assert run.poll() is None, run.stderr.read()
            return np.all(desktop.screen() == (255, 0, 255), axis=2).sum() > 320 * 240 / 2

        wait_for(shown)
