"""Naming what a face shows: its emotion, valence and mouth shape."""
