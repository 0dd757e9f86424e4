"""The options of `mien doctor`."""

import argparse


def add_options(parser: argparse.ArgumentParser) -> None:
    pass
