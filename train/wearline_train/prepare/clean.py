"""An asset's readings as the service's own checks leave them, which is how the model will get them."""

from dataclasses import dataclass

import numpy as np

from wearline.arrays import Floats, Ints
from wearline.checks.order import WearCourse
from wearline.checks.sensors import SensorChecks
from wearline.checks.stack import Stack
from wearline.window import Options, Window
from wearline_train.data.fleet import Asset


@dataclass(frozen=True)
class Life:
    """An asset with its scaled sensors [row, S], NaN where not trusted.

    `repaired` marks one whose wear falls part-way. Its earlier rows look like failure and are labelled
    otherwise, so it is judged on but not learnt from.
    """

    asset: Asset
    scaled: Floats
    regime: Ints
    repaired: bool


@np.errstate(all="ignore")
def clean(checks: SensorChecks, asset: Asset, baseline_rows: int) -> Life:
    window = Window(asset.readings, asset.cycles, None, Options())
    found, first = checks.find_faults([window], Stack.of([window])), 0
    while fall := WearCourse(checks.wear, found.scaled).fall(checks.limits.recovery):
        if fall - first > baseline_rows // 2 or fall > 2 * baseline_rows:
            break
        found.scaled[:fall], first = np.nan, fall  # a run-in
    return Life(asset, found.scaled, checks.scaler.regime_of(found.rows), fall is not None)
