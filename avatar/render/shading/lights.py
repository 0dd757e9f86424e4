"""A look's lights, as constants for the shaders."""

from collections.abc import Iterable

from avatar.render.look import Look
from avatar.rig.colour import linear


def light_constants(look: Look) -> str:
    """GLSL that gives the direction of each lamp, and the linear colour of its light."""
    lines = []
    for name, light in (("KEY", look.key), ("FILL", look.fill), ("RIM", look.rim)):
        lines += [
            f"const vec3 {name} = normalize({_vec3(light.direction)});",
            f"const vec3 {name}_LIGHT = {_vec3(linear(light.colour))} * {light.strength:f};",
        ]
    lines += [
        "const vec3 KICK = normalize(vec3(-0.80, 0.20, -0.60));",
        f"const vec3 KICK_LIGHT = vec3(0.481, 0.296, 0.148) * {look.rim.strength:f};",
        "// The lens is long, so one direction to the viewer serves every pixel.",
        "const vec3 VIEWER = vec3(0, 0, 1);",
    ]
    return "\n".join(lines) + "\n"


def _vec3(values: Iterable[float]) -> str:
    return f"vec3({', '.join(f'{value:e}' for value in values)})"
