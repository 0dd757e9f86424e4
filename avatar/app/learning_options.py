"""The options of `mien teach` and `mien evaluate`. Nothing heavy is imported here."""

import argparse

from perception.names import CLASSIFIERS


def add_teaching(parser: argparse.ArgumentParser) -> None:
    """All but the character's options."""
    parser.epilog = (
        "A lesson adds to what was taught before. With --force it replaces the earlier examples "
        "of the same expressions."
    )
    add = parser.add_argument
    add(
        "folder",
        nargs="?",
        metavar="FOLDER",
        help="the person's pictures, in a folder for each expression (default: use the camera)",
    )
    add("--person", required=True, metavar="NAME", help="whose profile to add to")
    add(
        "--add",
        action="append",
        default=[],
        metavar="NAME",
        help="teach an expression of your own, which gets a code from 8 up; "
        "the window then asks only for those named (repeatable)",
    )
    add(
        "--forget",
        action="append",
        default=[],
        metavar="NAME",
        help="remove the examples of an expression (repeatable)",
    )
    add(
        "--source",
        metavar="SOURCE",
        help="a camera, a stream or a video (default: the first camera)",
    )


def add_evaluating(parser: argparse.ArgumentParser) -> None:
    """All of them."""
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
