"""`mien doctor`. A check is one module with a `check()`, and one row in `checks.CHECKS`."""
