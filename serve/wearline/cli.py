"""The `wearline` command."""

import argparse
import io
import os
import shlex
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import get_args

from threadpoolctl import threadpool_limits

from wearline.errors import LifeEnded, StoreDown, WearlineError, printable
from wearline.files import load_polars
from wearline.files.hints import DateOrder, take_hints
from wearline.scoring.predictor import Predictor
from wearline.window import make_options


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="wearline", description="Health and remaining life from sensors.")
    parser.add_argument("--version", action="version", version=version("wearline"))
    commands = parser.add_subparsers(required=True)

    serve = commands.add_parser("serve", help="run the HTTP service", epilog="Settings are also WEARLINE_*.")
    serve.set_defaults(run=_serve)
    serve.add_argument("--host", help="default 127.0.0.1")
    serve.add_argument("--port", type=int, help="default 8000")
    name, about = os.environ.get("WEARLINE_MODEL_NAME"), "default: the one in the model's file"
    serve.add_argument("--model-name", "--model_name", metavar="NAME", default=name, help=about)
    serve.add_argument("--allow-anonymous", action="store_const", const=True, help="serve others with no key")

    score = commands.add_parser("score", help="score every asset in a file, the most urgent first")
    score.set_defaults(run=_score)
    score.add_argument("files", nargs="+", type=Path, metavar="FILE", help="text, CSV, TSV, Parquet or xlsx")
    score.add_argument("--format", choices=["table", "csv", "json"], default="table")
    score.add_argument("--asset-id", metavar="ID", help="score only this asset")
    score.add_argument("--confidence", type=float, default=0.9, help="of the band, 0.5 to 0.99")
    score.add_argument("--horizon", type=int, metavar="N", help="add the chance of failing within N cycles")
    score.add_argument("--explain", action="store_true", help="add the channels that drive each prediction")
    score.add_argument("--trend", action="store_true", help="add the prediction at earlier cycles")
    score.add_argument("--failed-column", metavar="NAME", help="default: the one used in training; or none")
    add_file_options(score)

    export = commands.add_parser("export", help="write a stored fleet as files for wearline-train fit")
    export.set_defaults(run=_export)
    export.add_argument("folder", type=Path, metavar="DIR")

    model = os.environ.get("WEARLINE_MODEL") or None
    export.add_argument("--model", type=Path, metavar="FILE", default=model, help="whose fleet it is")
    for command in (serve, export):
        store, fleet = (os.environ.get(f"WEARLINE_{name}") or None for name in ("STORE", "FLEET"))
        about = "a SQLite file, postgresql://... or memory; default: a file in your data directory"
        command.add_argument("--store", default=store, help=about)
        command.add_argument(
            "--fleet", metavar="NAME", default=fleet, help="default: the one that suits the model"
        )
    for command in (serve, score):
        command.add_argument("--model", type=Path, metavar="FILE", default=model, help="default: the shipped")
        command.add_argument(
            "--critical-threshold",
            type=float,
            metavar="P",
            default=os.environ.get("WEARLINE_CRITICAL_THRESHOLD") or None,
            help="P(critical) from which an asset is critical; default: the model's",
        )
    return run(parser, argv)


def add_file_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--asset-column", metavar="NAME", help="default: a usual name; none if each file is one asset")
    add("--cycle-column", metavar="NAME", help="the cycle number or the time; none for the rows' order")
    add("--encoding", metavar="NAME", help="of text files, such as shift_jis or cp1251")
    add("--date-order", choices=get_args(DateOrder), help="of a date such as 01/02/03")
    for name in ("failures", "overhauls"):
        about = f"a table of {name}, with an asset and a cycle or date in each row"
        command.add_argument(f"--{name}", type=Path, action="append", default=[], metavar="LOG", help=about)


def run(parser: argparse.ArgumentParser, argv: Sequence[str] | None) -> int:
    """Run the chosen command. What the user can put right ends in one line and exit status 2."""
    args = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # ids and units may be in any script
    command: Callable[[argparse.Namespace], int] = args.run
    try:
        # numpy's matrices here are small: more threads only spin, and make sums depend on the core count.
        with threadpool_limits(1):
            status = command(args)
        sys.stdout.flush()
        return status
    except WearlineError as error:
        print(printable(f"{parser.prog}: {error}"), file=sys.stderr)
        return 2
    except OSError as error:  # a full disk, say, or a closed pipe
        print(
            printable(f"{parser.prog}: {error.filename or 'Cannot write'}: {error.strerror}."),
            file=sys.stderr,
        )
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python tries again as it exits
        return 141 if isinstance(error, BrokenPipeError) else 2
    except KeyboardInterrupt:
        return 130


def _serve(args: argparse.Namespace) -> int:
    from wearline.http.server import serve
    from wearline.http.settings import load_settings

    settings = load_settings(
        **{k: getattr(args, k) for k in ("host", "port", "allow_anonymous", "store", "fleet")}
    )
    serve(Predictor(args.model, critical_threshold=args.critical_threshold, name=args.model_name), settings)
    return 0


def _export(args: argparse.Namespace) -> int:
    from wearline.fleet.export import FILES, export
    from wearline.store.database import Database

    layout = Predictor(args.model).spec.layout if args.model else None
    try:
        name, counts = export(Database(args.store, create=False), args.folder, layout, args.fleet)
    except StoreDown as error:
        raise WearlineError("store_down", f"Cannot read the store {error.cause}.") from None
    readings, failures, overhauls = (shlex.quote(str(args.folder / file)) for file in FILES)
    print(
        "Wrote the fleet {}: {:,} rows of readings, {:,} failures and {:,} overhauls.".format(name, *counts)
    )
    command = f"wearline-train fit {readings} --failures {failures} --overhauls {overhauls}"
    print(printable(f"To train, add your options to: {command}"))
    return 0


def _score(args: argparse.Namespace) -> int:
    load_polars()
    from wearline.fleet.forecast import expected_among
    from wearline.scoring import output, ranking

    predictor = Predictor(args.model, critical_threshold=args.critical_threshold)
    options = make_options(
        {k: getattr(args, k) for k in ("asset_id", "confidence", "horizon", "explain", "trend")}
    )
    told = set()

    def tell(source: str, usage: object) -> None:
        if usage not in told:
            told.add(usage)
            print(printable(f"wearline: {source}: {usage}"), file=sys.stderr)

    hints = take_hints(dict(vars(args)), "command")
    files = ranking.Files(args.files, args.failures, args.overhauls, hints, args.failed_column)
    outcomes = ranking.score_files(predictor, files, options, tell)
    for ended in (outcome for outcome in outcomes if isinstance(outcome, LifeEnded)):
        print(printable(f"wearline: {ended.asset_id} is left out. {ended}"), file=sys.stderr)
    outcomes = [outcome for outcome in outcomes if not isinstance(outcome, LifeEnded)]
    if args.format == "json":
        print(output.escape_controls(output.as_json(outcomes).decode()))
    elif args.format == "csv":
        print(output.as_csv(output.as_items(outcomes), options, output.date_columns(outcomes)), end="")
    else:
        print(output.as_table(outcomes, options, predictor.spec.bins.healthy))
        horizon = predictor.spec.bins.critical if options.horizon is None else options.horizon
        expected = expected_among(outcomes, predictor, horizon)
        print(
            f"\nExpected failures within {horizon} {predictor.spec.rul_unit}s of each asset's last reading: "
            f"{expected.mean:.1f} (5th to 95th percentile: {expected.low} to {expected.high})."
        )
    if failed := sum(isinstance(outcome, WearlineError) for outcome in outcomes):
        print(f"wearline: {failed} of {len(outcomes)} assets could not be scored.", file=sys.stderr)
    return 1 if failed else 0
