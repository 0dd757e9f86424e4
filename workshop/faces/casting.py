"""Who is rendered for what, so that nobody who is measured has been fitted on."""

from enum import IntEnum
from typing import Any

import numpy as np

from workshop.faces.ict import ict
from workshop.faces.makehuman import makehuman
from workshop.faces.people import Person, random_person
from workshop.london import sitters


class Cast(IntEnum):
    """Each has seeds of its own. All but FITTING wear only the skins of held-out sitters."""

    FITTING = 0
    CHOOSING = 1
    """For choosing between designs, and for calibrating probabilities."""
    UNSEEN_PEOPLE = 2
    UNSEEN_RIG = 3


def cast_member(cast: Cast, number: int, **traits: Any) -> tuple[Person, np.random.Generator]:
    """The same person for the same arguments, and the random stream for all that they do."""
    rng = np.random.default_rng((cast, number))
    rig = makehuman() if cast is Cast.UNSEEN_RIG else ict()
    skins = [sitter for sitter in sitters() if sitter.held_out == (cast is not Cast.FITTING)]
    sitter = skins[number % len(skins)] if rng.random() < 0.8 else None
    return random_person(rng, rig, sitter, **traits), rng
