"""Procedural modelling tools that any character can use.

Lengths are millimetres. The character faces +Z with Y up, so +X is the character's own left.
"""
