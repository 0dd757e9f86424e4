"""Readings in files: takes (JSON Lines), which play back, tables (CSV) and animations."""
