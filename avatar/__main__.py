"""`python -m avatar` is the `mien` command."""

from avatar.cli.main import launch

launch()
