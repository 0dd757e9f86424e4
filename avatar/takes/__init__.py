"""Readings in files: takes (JSON Lines), which play back, and tables (CSV)."""
