"""What each `wearline-train` command does. Each returns the errors of the assets that it could not read."""

import os
import re
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wearline.errors import BadInput, WearlineError, printable
from wearline.files.hints import take_hints
from wearline.scoring.predictor import Predictor
from wearline_train.data import sources
from wearline_train.data.download import download as fetch
from wearline_train.data.fleet import Fleet
from wearline_train.data.reading import Reading
from wearline_train.evaluate import losses
from wearline_train.evaluate.held_out import evaluate as judge
from wearline_train.evaluate.maintenance import require_costs
from wearline_train.fit import fit_model
from wearline_train.learn.ensemble import Recipe
from wearline_train.learn.export import write_atomically
from wearline_train.prepare.lives import Prepared, prepare
from wearline_train.report import sections
from wearline_train.report.gains import gains


def download(args: Namespace) -> Sequence[WearlineError]:
    print(f"{len(fetch(args.folder))} files are in {args.folder}")
    return ()


def fit(args: Namespace) -> Sequence[WearlineError]:
    _require_writable(args.out, ".onnx")
    # The name goes into URLs and metric labels.
    fleet, prepared = _prepared(args, re.sub(r"[^A-Za-z0-9_.-]+", "-", args.out.stem))
    recipe = Recipe(
        args.gamma, args.poly, args.class_weights, args.seed, args.steps, args.device, args.learner
    )
    content, out_of_fold = fit_model(fleet, prepared, recipe)
    write_atomically(args.out, content)
    print(sections.cross_validated(prepared.profile, out_of_fold))
    print(f"Wrote {args.out} ({len(content) / 1e6:.2f} MB)")
    return fleet.unread


def evaluate(args: Namespace) -> Sequence[WearlineError]:
    if args.report:
        _require_writable(args.report, ".html")
    predictor = Predictor(args.model)
    spec = predictor.spec
    lead = spec.bins.critical // 5 if args.lead_time is None else args.lead_time
    require_costs(spec.bins, args.cost_ratio, lead)
    fleet = sources.evaluation_fleet(spec, args.data, _reading(args))
    _list_unread(fleet)
    evaluation = judge(predictor, fleet, lead)
    gained = gains(evaluation, spec, args.cost_ratio, lead)
    print(f"Model {spec.name}, version {predictor.id.version}. Unit of RUL: {spec.rul_unit}.")
    tested, validated = (
        sections.tested(spec, evaluation),
        sections.cross_validated(spec, evaluation.out_of_fold),
    )
    faults = sections.fault_section(evaluation.faults, evaluation.faults_held_out, spec.rul_unit)
    print("", *tested, validated, faults, gained.notice, gained.costs, gained.summary, sep="\n")
    if args.report:
        from wearline_train.report.page import render  # loads matplotlib

        page = render(predictor, evaluation, gained, tested, validated, faults)
        write_atomically(args.report, page.encode())
        print(f"Wrote {args.report}")
    return fleet.unread


def compare_losses(args: Namespace) -> Sequence[WearlineError]:
    fleet, prepared = _prepared(args, "fleet")
    print(
        sections.compared(losses.compare_losses(prepared, args.results, args.seed, args.steps, args.device))
    )
    return fleet.unread


def _reading(args: Namespace) -> Reading:
    failures = args.failed_column, args.all_failed, args.failed_when, (*args.failures,), (*args.overhauls,)
    return Reading(take_hints(dict(vars(args)), "command"), *failures)


def _prepared(args: Namespace, name: str) -> tuple[Fleet, Prepared]:
    reading = replace(_reading(args), period=args.period, settings=(*args.setting,), ignore=(*args.ignore,))
    fleet = sources.training_fleet(name, args.data, reading)
    _list_unread(fleet)
    prepared = prepare(fleet, args.critical, args.healthy)
    print(sections.understood(fleet, prepared), flush=True)
    return fleet, prepared


def _list_unread(fleet: Fleet) -> None:
    for error in fleet.unread:
        print(printable(f"Left out asset {error.asset_id!r}. {error}"))
    for note in fleet.notes:
        print(printable(note))


def _require_writable(path: Path, suffix: str) -> None:
    """Checked before the work. The suffix keeps a slip of the shell from overwriting data."""
    if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise BadInput(
            "unwritable_file", f"Cannot write {path}: name a file in a folder that is there and writable."
        )
    if path.exists() and path.suffix.lower() != suffix:
        raise BadInput(
            "unwritable_file", f"{path} exists and is not a {suffix} file, so it is not overwritten."
        )
