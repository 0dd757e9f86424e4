"""Naming what a face shows: its emotion, valence and mouth shape.

A method is a class. Each face gets an instance of its own, which is called for every frame with
that frame's `Cues` and its duration in seconds; a photo's is 0. These tables name the classes, so
that one is imported only when it is chosen.
"""
