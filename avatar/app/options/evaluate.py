"""The options of `mien evaluate`."""

import argparse

from avatar.app.options.common import add_force
from perception.names import (
    CLASSIFIERS,
)


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="FOLDER", help="has a folder for each class, or a labels.csv; or a table")
    add("--classifier", choices=CLASSIFIERS, default=CLASSIFIERS[0])
    add(
        "-o",
        "--output",
        default="mien-confusion-%Y%m%d-%H%M%S.png",
        metavar="OUT",
        help="the confusion matrix, as .png, .jpg or .webp (default: mien-confusion-DATE-TIME.png)",
    )
    add("--no-neutral", action="store_true", help="read each picture without its person's neutral")
    fitting = parser.add_mutually_exclusive_group()
    fitting.add_argument(
        "--fit", action="store_true", help="fit the classifier on some people, and test on the rest"
    )
    fitting.add_argument("--person", metavar="NAME", help="use what this person has taught")
    add("--folds", type=int, metavar="N", help="with --fit, how many groups of people (default: 3)")
    add_force(parser)
