import ast

from programs import ROOT


def imported_by(package):
    names = set()
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                names.add(node.module or "")
    return {name.partition(".")[0] for name in names}


def test_perception_imports_nothing_from_avatar_and_has_no_gl_or_sockets():
    names = imported_by("perception")
    assert "numpy" in names
    assert not names & {"avatar", "workshop", "OpenGL", "pygame", "socket"}


def test_the_product_needs_nothing_that_is_not_installed_with_it():
    unshipped = {"workshop", "benchmarks", "torch", "sklearn"}
    assert not (imported_by("perception") | imported_by("avatar")) & unshipped
