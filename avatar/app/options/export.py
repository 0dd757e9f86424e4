"""The options of `mien export`."""

import argparse


def add_options(parser: argparse.ArgumentParser) -> None:
    pass
