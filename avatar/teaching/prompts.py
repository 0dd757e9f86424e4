"""A guided lesson's user interface: the prompt at each moment, and the keys that it lists."""

import pygame

from avatar.render.overlays.card import DIM, expression_colour
from avatar.render.overlays.messages import Prompt
from avatar.teaching.guided import GuidedLesson, RejectionReason
from perception.names import Emotion

_ADVICE: dict[str, str] = {
    Emotion.NEUTRAL: "Look at the screen, and let your face rest",
    Emotion.JOY: "Smile, as at a friend",
    Emotion.SURPRISE: "Raise your brows, and let your jaw drop",
    Emotion.DISGUST: "Wrinkle your nose, as at a bad smell",
    Emotion.ANGER: "Lower your brows, and press your lips together",
    Emotion.SADNESS: "Turn the corners of your mouth down",
    Emotion.FEAR: "Widen your eyes, and pull your lips back",
}
_RETRY_ADVICE = {
    RejectionReason.MOVING: "Your face kept moving. Hold it still, and don't talk",
    RejectionReason.FAINT: "That looked like your resting face. Make it stronger",
    RejectionReason.REPEATED: "That looked like an earlier face. Make this one differently",
}
_KEYS = "Space: leave this one out      Backspace: go back      Esc: stop, and save nothing"


def prompt_for(lesson: GuidedLesson, *, in_view: bool) -> Prompt:
    """The progress bar fills in grey during the lead-in, and in colour during the hold."""
    name = lesson.expression
    if not in_view:
        advice = "Move into the camera's view"
    elif lesson.holding:
        advice = "Hold it"
    elif lesson.retry_reason:
        advice = _RETRY_ADVICE[lesson.retry_reason]
    else:
        advice = _ADVICE.get(name, "Make the face that you want this to mean")
    title = name.replace("_", " ").capitalize()
    counter = f"{lesson.step + 1} of {len(lesson.steps)}"
    colour = expression_colour(name) if lesson.holding else DIM
    return Prompt(title, counter, advice, _KEYS, colour, lesson.progress)


def handle_key(event: pygame.event.Event, lesson: GuidedLesson) -> bool:
    """Skip or go back if a key asks for it. False if it asks to stop the lesson."""
    key = event.key if event.type == pygame.KEYDOWN else None
    if key == pygame.K_SPACE:
        lesson.skip()
    elif key == pygame.K_BACKSPACE:
        lesson.back()
    return key not in (pygame.K_ESCAPE, pygame.K_q)
