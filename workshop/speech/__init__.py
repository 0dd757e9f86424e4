"""Sound to fit and measure the listener on: speech whose phones are timed, and other sounds."""
