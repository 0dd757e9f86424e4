"""Who is rendered for what, so that nobody who is measured has been fitted on."""

from enum import IntEnum
from typing import Any

import numpy as np

from workshop import fairface
from workshop.faces import references
from workshop.faces.ict import ict
from workshop.faces.makehuman import makehuman
from workshop.faces.people import Person, random_person
from workshop.london import london_subjects


class Cast(IntEnum):
    """Each has seeds of its own. All but FITTING wear only the skins of held-out people."""

    FITTING = 0
    CHOOSING = 1
    """For choosing between designs, and for calibrating probabilities."""
    UNSEEN_PEOPLE = 2
    SECOND_RIG = 3
    """Unseen people again, on MakeHuman's head."""


def cast_member(cast: Cast, number: int, **traits: Any) -> tuple[Person, np.random.Generator]:
    """The same person for the same arguments, and the random stream for all that they do."""
    rng = np.random.default_rng((cast, number))
    rig = makehuman() if cast is Cast.SECOND_RIG else ict()
    skins = [
        sitter for sitter in london_subjects() if sitter.held_out == (cast is not Cast.FITTING)
    ]
    reference = references.of_sitter(skins[number % len(skins)]) if rng.random() < 0.8 else None
    return random_person(rng, rig, reference, **traits), rng


def everyday_member(cast: Cast, number: int) -> tuple[Person, np.random.Generator]:
    """Likewise, but on either rig, and mostly with the skin and age of a photo from FairFace."""
    rng = np.random.default_rng((cast, number, 1))
    if rng.random() < 0.15:
        return cast_member(cast, number)
    photos = fairface.skins(held_out=cast is not Cast.FITTING)
    photo = photos[number % len(photos)]
    rig = makehuman() if rng.random() < 0.4 else ict()
    reference, age = references.of_fairface(photo), fairface.subjects("train")[photo].years / 75
    return random_person(rng, rig, reference, age=age, beard=False), rng
