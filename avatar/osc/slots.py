"""Fixed places for faces, so that a patch can listen to one address whoever walks up."""

from collections.abc import Sequence

from perception.reading import Face

Slots = tuple[Face | None, ...]


def seated(before: Slots, faces: Sequence[Face]) -> Slots:
    """A face keeps its slot while it is in view, and a new one takes the lowest that is free.

    A slot that has been used stays, empty, so that its receivers are told to rest.
    """
    waiting = {face.id: face for face in faces}
    kept = [waiting.pop(face.id, None) if face else None for face in before]
    newcomers = iter(waiting.values())
    return (*[face or next(newcomers, None) for face in kept], *newcomers)
