"""The keys that a lesson's prompt lists."""

import pygame

from avatar.render.overlays.card import DIM, expression_colour
from avatar.render.overlays.messages import Prompt
from avatar.teaching.guided import GuidedLesson, RejectionReason
from perception.names import Emotion

# MERGED from avatar.app.teaching.prompts:
# What a person is told at each moment of a walk.

_ADVICE: dict[str, str] = {
    Emotion.NEUTRAL: "Look at the screen, and let your face rest",
    Emotion.JOY: "Smile, as at a friend",
    Emotion.SURPRISE: "Raise your brows, and let your jaw drop",
    Emotion.DISGUST: "Wrinkle your nose, as at a bad smell",
    Emotion.ANGER: "Lower your brows, and press your lips together",
    Emotion.SADNESS: "Turn the corners of your mouth down",
    Emotion.FEAR: "Widen your eyes, and pull your lips back",
}
_AGAIN = {
    RejectionReason.MOVING: "Your face kept moving. Hold it still, and don't talk",
    RejectionReason.FAINT: "That looked like your resting face. Make it stronger",
    RejectionReason.REPEATED: "That looked like an earlier face. Make this one differently",
}
_KEYS = "Space: leave this one out      Backspace: go back      Esc: stop, and save nothing"


def prompt_for(walk: GuidedLesson, *, in_view: bool) -> Prompt:
    """The bar fills in grey while the face is made, and in colour while it is held."""
    name = walk.expression
    if not in_view:
        advice = "Move into the camera's view"
    elif walk.holding:
        advice = "Hold it"
    elif walk.again:
        advice = _AGAIN[walk.again]
    else:
        advice = _ADVICE.get(name, "Make the face that you want this to mean")
    title, place = name.replace("_", " ").capitalize(), f"{walk.place + 1} of {len(walk.steps)}"
    return Prompt(
        title, place, advice, _KEYS, expression_colour(name) if walk.holding else DIM, walk.progress
    )


def handle_key(event: pygame.event.Event, walk: GuidedLesson) -> bool:
    """Do what a key asks of the walk. False if it asks to stop."""
    key = event.key if event.type == pygame.KEYDOWN else None
    if key == pygame.K_SPACE:
        walk.skip()
    elif key == pygame.K_BACKSPACE:
        walk.back()
    return key not in (pygame.K_ESCAPE, pygame.K_q)
