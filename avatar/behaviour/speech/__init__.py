"""Saying lines: their sound, and the lips that go with it."""
