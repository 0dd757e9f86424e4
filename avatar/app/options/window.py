"""The options of `mien window`."""

import argparse


def add_options(parser: argparse.ArgumentParser) -> None:
    pass
