"""Labelled pictures, as people keep them: in a folder for each class, or listed in a table."""
