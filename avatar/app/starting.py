"""Keeping Python's garbage collector away from what lasts as long as the program."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_SELDOM = 200_000


@contextmanager
def loading() -> Iterator[None]:
    """What is made inside is never searched for garbage, which would stall a later frame."""
    usual = gc.get_threshold()
    gc.set_threshold(_SELDOM)
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(*usual)
