"""The `wearline-train` command."""

import argparse
import os
import signal
import sys
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path

from wearline.cli import add_file_options, run
from wearline.errors import WearlineError
from wearline.files import load_polars


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="wearline-train", description="Fit and judge Wearline models.")
    parser.set_defaults(run=_dispatch)
    commands = parser.add_subparsers(required=True, dest="command")
    download = commands.add_parser("download", help="fetch NASA's C-MAPSS data")
    download.add_argument("folder", nargs="?", type=Path, default=Path("data/cmapss"), metavar="DIR")
    fit = commands.add_parser("fit", help="train a model and write it as one ONNX file")
    evaluate = commands.add_parser("evaluate", help="judge a model file on a fleet")
    compare = commands.add_parser("compare-losses", help="cross-validate every loss on the same folds")

    for command in (fit, evaluate, compare):
        add = command.add_argument
        add("data", nargs="+", type=Path, metavar="DATA", help="files or folders, or NASA's zip")
        add_file_options(command)
        add("--failed-when", metavar="RULE", help='a threshold that is a failure: "Capacity < 0.88"')
        add = command.add_mutually_exclusive_group().add_argument
        add("--failed-column", metavar="NAME", help="marks the row at which an asset failed")
        add("--all-failed", action="store_true", help="every asset ran to failure")
    for add in (fit.add_argument, compare.add_argument):
        add("--period", metavar="TIME", help="with timestamps, one cycle: 10min, 8h, 1d; else a number")
        add("--setting", action="append", default=[], metavar="NAME", help="an operating setting")
        add("--ignore", action="append", default=[], metavar="NAME", help="a column to leave out")
        add("--critical", type=int, default=50, metavar="N", help="critical at this RUL or less")
        add("--healthy", type=int, default=125, metavar="N", help="healthy above this RUL")
        add("--seed", type=_whole_number(0, 2**32 - 1), default=0, metavar="N")
        add("--steps", type=_whole_number(20, 10**9), metavar="N", help="of training, for each member")
        add("--device", default="cpu")
    add = fit.add_argument
    add("--out", type=Path, required=True, metavar="FILE")
    add("--learner", choices=["auto", "network", "trees"], default="auto", help="auto takes what does best")
    add("--gamma", type=float, default=2.0, help="of the focal loss; 0 is cross-entropy")
    add("--poly", type=_numbers, default=(), metavar="E1,E2", help="PolyLoss coefficients")
    add("--class-weights", type=_weights, default="balanced", metavar="balanced|none|A,B,C")
    add = evaluate.add_argument
    add("--model", type=Path, metavar="FILE", help="default: the shipped model")
    add("--report", type=Path, metavar="FILE.html", help="also write a page with charts")
    add("--cost-ratio", type=float, default=5, metavar="N", help="a failure, in replacements")
    add("--lead-time", type=int, metavar="N", help="cycles from order to replacement")
    compare.add_argument("--results", type=Path, default="losses.json", metavar="FILE", help="to resume from")
    return run(parser, argv)


def _dispatch(args: argparse.Namespace) -> int:
    if not all(map(find_spec, ("torch", "onnx", "pooch", "lightgbm"))):
        raise WearlineError(
            "missing_extra", "Training needs the `train` extra: pip install '.[train]' in a clone."
        )
    load_polars()  # first, since it takes over the signal
    # An exception would wait for the threads that are training. A file is only ever replaced whole.
    usual = signal.signal(signal.SIGINT, lambda *_: os._exit(130))
    try:
        from wearline_train import commands  # torch takes seconds to load, which --help can do without

        unread = getattr(commands, args.command.replace("-", "_"))(args)
    finally:
        signal.signal(signal.SIGINT, usual)
    if unread:
        print(f"wearline-train: {len(unread)} assets could not be read, and were left out.", file=sys.stderr)
    return 1 if unread else 0


def _numbers(text: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, text.split(",")))
    except ValueError:
        raise argparse.ArgumentTypeError("expected numbers separated by commas") from None


def _weights(text: str) -> str | tuple[float, ...]:
    if text in ("balanced", "none"):
        return text
    if text.count(",") != 2:
        raise argparse.ArgumentTypeError("expected balanced, none, or weights for healthy,degrading,critical")
    return _numbers(text)


def _whole_number(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(f"expected a whole number from {least} to {most}")
        return int(text)

    return parse
