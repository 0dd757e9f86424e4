"""The options of `mien encode`."""

import argparse


def add_options(parser: argparse.ArgumentParser) -> None:
    pass
