"""The checks of `mien doctor`: a file each, with a `check()` that gives `Finding`s."""
