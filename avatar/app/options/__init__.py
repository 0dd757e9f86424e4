"""A file a command, each with `add_options(parser)`.

Nothing heavy is imported here, so that help is instant.
"""
