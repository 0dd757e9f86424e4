"""The command line, and the commands that are too small for a package of their own."""
