"""`python -m avatar` is the `mien` command."""

from avatar.app.cli import launch

launch()
