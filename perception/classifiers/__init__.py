"""Classifiers of a face's emotion, valence and mouth shape.

A method is a class, with a row in one of the tables of `perception.names`. Each face gets an
instance of its own, which is called for every frame with that frame's `FaceFeatures` and its
duration in seconds; a photo's is 0.
"""
