"""The rules of the architecture, read from the source."""

import ast
from collections import defaultdict
from functools import cache
from graphlib import TopologicalSorter

import pytest

from programs import ROOT


@cache
def modules(package):
    """Each module's syntax tree, by the parts of its name."""
    paths = (ROOT / package).rglob("*.py")
    return {p.relative_to(ROOT).with_suffix("").parts: ast.parse(p.read_bytes()) for p in paths}


def imports(tree):
    """All that it imports, lazily too, each as the parts of a dotted name."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def imported_by(package, depth=1):
    return {".".join(name[:depth]) for tree in modules(package).values() for name in imports(tree)}


def test_perception_imports_nothing_from_avatar_and_has_no_gl_or_sockets():
    names = imported_by("perception")
    assert "numpy" in names
    assert not names & {"avatar", "workshop", "OpenGL", "pygame", "socket"}


def test_the_product_needs_nothing_that_is_not_installed_with_it():
    unshipped = {"workshop", "benchmarks", "torch", "sklearn", "pygltflib"}
    assert not (imported_by("perception") | imported_by("avatar")) & unshipped


def test_avatar_keeps_out_of_the_subpackages_of_perception():
    subpackages = {".".join(name[:2]) for name in modules("perception") if len(name) > 2}
    assert "perception.tracking" in subpackages
    assert not imported_by("avatar", depth=2) & subpackages


@pytest.mark.parametrize("package", ["avatar", "perception"])
def test_the_parts_of_a_package_import_each_other_in_no_cycle(package):
    graph = defaultdict(set)
    for (_, part, *_), tree in modules(package).items():
        graph[part] |= {name[1] for name in imports(tree) if name[0] == package} - {part}
    assert len([*TopologicalSorter(graph).static_order()]) > 10


def test_a_public_class_name_has_one_meaning():
    homes = defaultdict(list)
    for package in ("avatar", "perception", "workshop", "benchmarks"):
        for name, tree in modules(package).items():
            for node in tree.body:
                if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                    homes[node.name].append(".".join(name))
    assert homes["Reading"] == ["perception.reading"]
    assert {name: places for name, places in homes.items() if len(places) > 1} == {}
