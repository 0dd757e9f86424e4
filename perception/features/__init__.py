"""Measuring a tracked face: pose, gaze, blendshapes, and what it looks like at rest."""
