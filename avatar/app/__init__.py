"""The command line, the window, and the loop that joins sources to outputs."""
