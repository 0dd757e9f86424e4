"""Readings in; pictures and packets out."""
