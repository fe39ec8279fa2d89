"""From a prepared fleet to a model file: train, judge out of fold, export."""

from dataclasses import asdict
from importlib.metadata import version

import msgspec

from wearline.model.spec import Spec
from wearline_train.data.fleet import Fleet
from wearline_train.evaluate.out_of_fold import OutOfFold, judge_out_of_fold
from wearline_train.learn.ensemble import Recipe, train_ensemble
from wearline_train.learn.export import export
from wearline_train.learn.graph import Served
from wearline_train.prepare.lives import Prepared


def fit_model(fleet: Fleet, prepared: Prepared, recipe: Recipe) -> tuple[bytes, OutOfFold]:
    ensemble = train_ensemble(prepared, recipe)
    results = judge_out_of_fold(prepared, ensemble)
    spec = Spec(
        **msgspec.structs.asdict(prepared.profile),
        band_levels=ensemble.band_levels,
        caution=ensemble.caution,
        provenance={
            "wearline": version("wearline"),
            "data": fleet.source,
            "assets": len(fleet.assets),
            "failures": sum(asset.remaining is not None for asset in fleet.assets),
            "failed_column": fleet.failed_column,
            "failed_when": fleet.failed_when,
            "failure_log": fleet.failure_log,
            "learners": ensemble.blend.weights,
            "loss": asdict(ensemble.plan.loss),
            "steps": ensemble.plan.steps,
            "seed": recipe.seed,
            "temperature": ensemble.blend.network and ensemble.blend.network.temperature,
        },
    )
    served = Served(spec, prepared.fusion, ensemble.blend)
    probe = max(
        (x.asset for x in prepared.lives[:100]), key=lambda a: (a.remaining is not None, len(a.cycles))
    )
    return export(served, spec, results.pack(), probe.readings[-2 * spec.reach :]), results
