import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import zipfile

import pytest

from avatar.cli.main import main
from engines.games import guid_of
from programs import ROOT, environment

SCENES = ROOT / "scenes"


def files_in(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


def export(*arguments):
    return main(["export", *map(str, arguments)])


def test_a_changed_file_stops_the_whole_export_unless_forced(tmp_path, caplog):
    assert export("godot", tmp_path) == 0
    whole = files_in(tmp_path)
    assert export("godot", tmp_path) == 0

    (tmp_path / "addons/mien/audience.gd").unlink()
    (tmp_path / "mien_demo/demo.gd").write_text("my work")
    (tmp_path / "mien_demo/notes.txt").write_text("more of it")
    edited = files_in(tmp_path)
    assert export("godot", tmp_path) == 1
    assert "demo.gd: already exists and differs; add --force" in caplog.text
    assert files_in(tmp_path) == edited

    assert export("godot", tmp_path, "--force") == 0
    assert files_in(tmp_path) == whole | {"mien_demo/notes.txt": b"more of it"}


@pytest.mark.parametrize(
    ("engine", "own", "added"),
    [
        ("godot", "project.godot", {"addons", "mien_demo"}),
        ("unity", "ProjectSettings/ProjectVersion.txt", {"Packages"}),
    ],
)
def test_a_users_project_keeps_its_settings_even_when_forced(tmp_path, engine, own, added):
    (tmp_path / own).parent.mkdir(exist_ok=True)
    (tmp_path / own).write_text("mine")
    assert export(engine, tmp_path, "--force") == 0
    files = files_in(tmp_path)
    assert files.pop(own) == b"mine"
    assert {name.split("/")[0] for name in files} == added


def test_a_link_is_replaced_and_its_target_kept(tmp_path):
    (tmp_path / "precious").write_text("mine")
    (tmp_path / "mien.pd").symlink_to("precious")
    assert export("puredata", tmp_path) == 1
    assert export("puredata", tmp_path, "--force") == 0
    assert (tmp_path / "precious").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "status", "told"),
    [
        (["godot", "file"], 1, "file: is a file, not a folder"),
        (["unity", "file/inside", "--force"], 1, "file: is a file, not a folder"),
        (["unity", "x" * 300], 1, "cannot be written: file name too long"),
        (["godot", ""], 2, "the name is empty"),
        (["unreal", "new"], 2, "invalid choice"),
        (["unity", "new", "--avatar", "me.vrm"], 2, "choose maxine or walter"),
    ],
)
def test_a_wrong_call_writes_nothing(tmp_path, monkeypatch, caplog, arguments, status, told):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").write_text("mine")
    assert export(*arguments) == status
    assert told in caplog.text
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_the_unity_package_has_a_meta_file_for_each_asset_and_miens_version(tmp_path):
    assert export("unity", tmp_path) == 0
    manifest = json.loads((tmp_path / "package.json").read_text())
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert manifest["version"] == project["version"]
    sample, metas = tmp_path / manifest["samples"][0]["path"], set(tmp_path.rglob("*.meta"))
    assets = set(tmp_path.rglob("*")) - metas - {sample, sample.parent}
    assert {meta.with_suffix("") for meta in metas} == assets
    assert len(set(map(guid_of, metas))) == len(metas)


@pytest.mark.parametrize("tool", [["linter"], ["formatter", "--check"]])
def test_the_gdscript_is_tidy(tool, tmp_path):
    command = [sys.executable, "-m", f"gdtoolkit.{tool[0]}", *tool[1:], SCENES / "godot"]
    done = subprocess.run(command, capture_output=True, text=True, env=environment(tmp_path))
    assert done.returncode == 0, done.stderr


def test_a_wheel_exports_what_the_checkout_does(tmp_path):
    tree, site = tmp_path / "tree", tmp_path / "site"
    skipped = ("__pycache__", "*.egg-info", "build", "dist", "docs", "tests", "workshop")
    ignored = shutil.ignore_patterns(".git", ".venv", ".*_cache", ".hypothesis", *skipped)
    shutil.copytree(ROOT, tree, ignore=ignored)
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", tree], check=True)
    with zipfile.ZipFile(next(tree.glob("dist/*.whl"))) as wheel:
        wheel.extractall(site)
    # With -S the libraries are found, and the editable install of the checkout is not.
    path = os.pathsep.join([str(site), sysconfig.get_path("purelib")])
    for example in ("godot", "unity", "puredata"):
        command = [sys.executable, "-S", "-m", "avatar", "export", example, f"wheel/{example}"]
        subprocess.run(
            command, cwd=tmp_path, env=environment(tmp_path, PYTHONPATH=path), check=True
        )
        assert export(example, tmp_path / "checkout" / example) == 0
    exported = files_in(tmp_path / "wheel")
    assert exported.keys() == files_in(tmp_path / "checkout").keys()
    assert {"godot/.gitignore", "unity/Samples~/Mirror/Character.bytes"} < exported.keys()
