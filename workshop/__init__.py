"""The programs that make assets/. They are not installed."""
