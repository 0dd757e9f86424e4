"""The scenes that ship with Mien."""
