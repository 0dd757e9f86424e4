"""The keys that a lesson's prompt lists."""

import pygame

from avatar.app.teaching.walk import Walk


def goes_on_after(event: pygame.event.Event, walk: Walk) -> bool:
    """Do what a key asks of the walk. False if it asks to stop."""
    key = event.key if event.type == pygame.KEYDOWN else None
    if key == pygame.K_SPACE:
        walk.skip()
    elif key == pygame.K_BACKSPACE:
        walk.back()
    return key not in (pygame.K_ESCAPE, pygame.K_q)
