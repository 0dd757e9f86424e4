"""Scoring a classifier on labelled pictures."""
