"""The exported demos, each running in its own program and played a frame at a time."""

import json
import re
import shutil
import socket
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest
import yaml

from programs import ROOT, environment, need

HERE = Path(__file__).parent
NODE_MODULES = ROOT / "build/engines/node_modules"


def free_port():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Game:
    """A harness that answers each line with one of JSON. `log` gathers the engine's complaints."""

    def _start(self, command, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        self.process, self.log = subprocess.Popen(command, **pipes, **options), []

    def ask(self, *words):
        print(*words, sep="\t", file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        self.log += answer["log"]
        return answer

    def frame(self, datagrams=(), seconds=1 / 30):
        if datagrams:
            self.ask("receive", ",".join(each.hex() for each in datagrams))
        return self.ask("frame", seconds)

    def close(self):
        self.process.communicate()


class Godot(Game):
    """Godot's web build under Chromium. `exports` holds an exported project for each character."""

    AXES = np.eye(3)

    def __init__(self, exports, scratch):
        need("node", "chromium")
        if not NODE_MODULES.is_dir():
            pytest.skip("Godot's web build is not installed; run .ci/engines")
        _pack(exports, scratch / "project.zip")
        command = ["node", HERE / "godot/browser.mjs", NODE_MODULES, shutil.which("chromium")]
        self._start([*command, scratch / "project.zip"])

    def play(self, character="walter"):
        self.log.clear()
        self.ask("play", character)


def _pack(exports, path):
    """The project, with the harness as its main scene and what the editor would have noted."""
    project, classes = exports["walter"], []
    with zipfile.ZipFile(path, "w") as pack:
        for file in project.glob("*/**/*.*"):
            name = file.relative_to(project).as_posix()
            pack.write(file, name)
            if found := re.match(rb"class_name (\w+)\nextends (\w+)", file.read_bytes()):
                known = {"class": found[1].decode(), "base": found[2].decode()}
                blank = {"language": "GDScript", "icon": "", "is_abstract": False, "is_tool": False}
                classes.append(known | blank | {"path": f"res://{name}"})
        for character, folder in exports.items():
            pack.write(folder / "mien_demo/character.glb", f"{character}.glb")
        settings = (project / "project.godot").read_text()
        pack.writestr("project.godot", settings.replace("mien_demo/demo.tscn", "harness.tscn"))
        pack.writestr(".godot/global_script_class_cache.cfg", f"list={json.dumps(classes)}")
        for name in ("harness.gd", "harness.tscn"):
            pack.write(HERE / "godot" / name, name)


class Unity(Game):
    """The package and its sample under Mono, on a stand-in for Unity's own classes."""

    AXES = np.diag([-1, 1, 1])

    def __init__(self, exports, scratch):
        need("mcs", "mono")
        self._exports, package = exports, exports["walter"]
        core = sorted(package.glob("Runtime/Core/*.cs"))
        rest = sorted({*package.rglob("*.cs"), *HERE.glob("unity/*.cs")} - {*core})
        library, harness = scratch / "Mien.Core.dll", scratch / "harness.exe"
        _compile(library, "-target:library", *core)
        _compile(harness, f"-r:{library}", "-r:System.Numerics", *rest)
        self._command, self._scratch = ["mono", harness], scratch
        self.restart()

    def restart(self):
        env = environment(self._scratch, LC_ALL="C.UTF-8")
        self._start(self._command, cwd=self._scratch, env=env)

    def play(self, character="walter", **changes):
        """Load the sample's scene file, with `changes` to its components' fields."""
        self.ask("stop")
        self.log.clear()
        self.port = changes.get("port") or free_port()
        changes = {"port": self.port, "autostart": 0} | changes
        package = self._exports[character]
        assets = {guid_of(meta): meta.with_suffix("") for meta in package.rglob("*.meta")}
        scene = (package / "Samples~/Mirror/Mirror.unity").read_text()
        pieces = re.split(r"^--- !u!\d+ &(\d+)\n", scene, flags=re.MULTILINE)[1:]
        fields = []
        for number, text in zip(pieces[::2], pieces[1::2], strict=True):
            ((kind, values),) = yaml.load(text, yaml.BaseLoader).items()
            if kind == "MonoBehaviour":
                kind = assets[values["m_Script"]["guid"]].stem
                own = {name: value for name, value in values.items() if name[:2] != "m_"}
                fields += [(number, name, changes.get(name, own[name])) for name in own]
            if kind != "Camera":
                self.ask("add", number, values.get("m_GameObject", {}).get("fileID"), kind)
        for number, name, value in fields:
            self.ask("set", number, name, _plain(value, assets))
        self.ask("start")


def guid_of(meta):
    return re.search(r"^guid: ([0-9a-f]{32})$", meta.read_text(), re.MULTILINE)[1]


def _plain(value, assets):
    if isinstance(value, dict):
        return assets[value["guid"]] if "guid" in value else value["fileID"]
    return "".join(f"{each}\x1f" for each in value) if isinstance(value, list) else value


def _compile(output, *arguments):
    command = ["mcs", "-warnaserror", f"-out:{output}", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
