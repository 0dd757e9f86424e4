"""The options of `mien cameraman`."""

import argparse


def add_options(parser: argparse.ArgumentParser) -> None:
    pass
