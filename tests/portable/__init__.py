"""Tests that use nothing but Python, so they also run on Windows and macOS."""
