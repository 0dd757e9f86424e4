"""Hands and arms: finding and following hands, their shapes and gestures, and the body."""
