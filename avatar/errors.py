"""The failures that a user can act on."""


class MienError(Exception):
    """A failure told in one line that names the file or device and the cause.

    The command line prints the message with no traceback, and exits with `status`.
    """

    status = 1


class UsageError(MienError):
    """A wrong call: an unknown value, or options that do not go together."""

    status = 2
