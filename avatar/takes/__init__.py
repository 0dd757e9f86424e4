"""Readings in files: takes (JSON Lines), which play back, tables (CSV) and glTF animations.

A new format that is written reading by reading is a pure encoder and a row in `writer.FORMATS`.
"""
