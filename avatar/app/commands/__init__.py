"""A file a command, each with `run(options)`, which returns the exit status."""
