"""Making single shapes stronger or weaker."""

from collections.abc import Mapping
from dataclasses import replace

from perception.reading import Face, Reading


def gained(reading: Reading, gains: Mapping[str, float]) -> Reading:
    """The reading with each named shape multiplied by its gain, up to 1."""
    if not gains:
        return reading

    def changed(face: Face) -> Face:
        shapes = face.blendshapes
        stronger = {name: min(1.0, shapes[name] * gain) for name, gain in gains.items()}
        return replace(face, blendshapes=shapes | stronger)

    return replace(reading, faces=tuple(map(changed, reading.faces)))
