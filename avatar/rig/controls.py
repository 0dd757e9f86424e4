"""What a character's face has to be driven with."""

from avatar.rig.character import Character
from avatar.rig.expressions import Expression, MorphBind
from avatar.rig.spelling import meaning


def find_controls(character: Character) -> dict[str, Expression]:
    """Its expressions and morph targets, by their own names and by ARKit's and VRM 1.0's.

    An expression that the author set up wins over a target that only has a likely name.
    """
    binds: dict[str, dict[tuple[int, str], MorphBind]] = {}
    for node, names in {part.node: part.morphs.names for part in character.parts}.items():
        targets = sorted(enumerate(names), key=lambda target: not _is_standard(target[1]))
        for target, name in targets:
            for known, half in ((name, ""), meaning(name) or (name, "")):
                binds.setdefault(known, {}).setdefault((node, half), MorphBind(node, target, 1.0))
    controls = {name: Expression(tuple(found.values())) for name, found in binds.items()}
    for name in sorted(character.expressions, key=_is_standard):
        expression = character.expressions[name]
        if expression.morphs or expression.materials:
            known, half = meaning(name) or (name, "")
            controls[name] = controls[name if half else known] = expression
    return controls


def _is_standard(name: str) -> bool:
    return meaning(name) == (name, "")
