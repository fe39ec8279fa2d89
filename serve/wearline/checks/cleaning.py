"""What is done about faults: leave them out and say so, or refuse the window."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from wearline.arrays import Floats, Ints, Mask
from wearline.checks.agreement import Bias
from wearline.checks.faults import Fault, Findings, Notice, commonest_cause, notice, notices
from wearline.checks.order import WearCourse
from wearline.checks.sensors import SensorChecks
from wearline.checks.stack import Stack
from wearline.checks.wear import LEAST_EVIDENCE
from wearline.chunks import chunks
from wearline.errors import Refused
from wearline.model.scaling import Scaler
from wearline.model.spec import Profile
from wearline.window import Window

LEAST_SENSORS = 1 / 3
Z_SCORE = 10  # the largest that a normalised reading is taken to be
STACKED_ROWS = 2048  # at a time, which keeps the work in the processor's cache


class Cleaned(Struct, frozen=True):
    """A window with NaN for what was left out, and what to tell the caller.

    `rows` counts its rows, each by the evidence that it has left.
    """

    window: Window
    notices: list[Notice]
    rows: float


class Cleaner:
    def __init__(self, profile: Profile) -> None:
        self.profile, self.noise = profile, np.array(profile.noise)
        self.scaler = Scaler(profile.layout, profile.setting_scale, profile.regimes)
        self.checks = SensorChecks(self.scaler, profile.limits, profile.bins.critical)
        self.bias = Bias(self.checks.agreement, self.noise, profile.baseline_rows // 2)
        self.sensor_names = [profile.layout.channels[i].name for i in self.scaler.sensors]
        # An answer may rest on readings this many cycles old, and no older.
        self.stale = max(3, profile.baseline_rows // 14)

    @np.errstate(all="ignore")  # sentinels overflow when scaled
    def clean(self, windows: Sequence[Window]) -> list[Cleaned | Refused]:
        parts = chunks(windows, lambda window: len(window.readings), STACKED_ROWS)
        return [result for part in parts for result in self._clean(Stack(part))]

    def find_faults(self, stack: Stack) -> Findings:
        found = self.checks.find_faults(stack)
        self.bias.mark(stack, found)
        return found

    def _clean(self, stack: Stack) -> Iterator[Cleaned | Refused]:
        found = self.find_faults(stack)
        faulty = {*stack.having(found.faults), *stack.having(found.inferred)}
        course = WearCourse(self.checks.wear, stack, found.scaled)
        shuffled, falls = course.shuffled(self.noise), course.falls(self.profile.limits.recovery)
        for i, window in enumerate(stack.windows):
            try:
                cleaned = Cleaned(window, [], stack.lengths[i])
                if i in faulty:
                    cleaned = self._leave_out(window, found[stack.rows(i)])
                if i in shuffled and window.cycles is None:
                    advice = "Send the rows oldest first, or add a `cycle` column."
                    raise _refused("rows_out_of_order", f"Wear jumps about from row to row. {advice}")
                if i in falls:
                    raise _refused(
                        "wear_runs_backwards",
                        f"Wear has fallen by row {falls[i]}: the rows are newest first, or they span an "
                        "overhaul. Send them oldest first, starting after the last overhaul.",
                        falls[i],
                    )
                yield cleaned
            except Refused as refusal:
                yield refusal.about(window.options.asset_id)

    def _leave_out(self, window: Window, found: Findings) -> Cleaned:
        if self._normalised(window.readings, found.faults):
            advice = "Send them raw, in the units that the model was trained on."
            raise _refused("window_normalised", f"The readings look normalised. {advice}")
        usable = found.faults == Fault.NONE
        evidence = usable @ self.checks.wear.weight
        # The oldest rows are what the newest are compared with, so the window starts at a sound one.
        usable[: (evidence >= LEAST_EVIDENCE).argmax()] = False
        self._require_enough(window.numbers(), usable, found.faults)

        rows = found.rows.copy()
        rows[:, self.scaler.sensors] = np.where(usable, rows[:, self.scaler.sensors], np.nan)
        rows[~usable.any(1)] = np.nan
        if window.cycles is None:
            # Unnumbered copies may never have been cycles. Counting them would make wear look slower.
            rows = rows[~(found.faults == Fault.REPEATED).any(1)]
        channels = self.profile.layout.channels
        warnings = [
            notice("sensor_missing", channels[setting].name, "missing, so the regime was inferred", inferred)
            for setting, inferred in zip(self.scaler.settings, found.inferred.T, strict=True)
            if inferred.any()
        ]
        warnings += notices(found.faults, self.sensor_names)
        return Cleaned(replace(window, readings=rows), warnings, float(evidence.sum()))

    def _normalised(self, readings: Floats, faults: Ints) -> bool:
        """Whether the readings are all as small as z-scores, though raw ones could not be."""
        if np.count_nonzero(np.abs(readings) > Z_SCORE) > 0.01 * readings.size:
            return False
        implausible = np.isin(faults, (Fault.IMPOSSIBLE, Fault.BROKEN, Fault.UNKNOWN_REGIME)).mean() > 0.5
        sent = np.nan_to_num(readings[:, self.scaler.sensors]).any(0)
        large = np.abs(self.scaler.mean).min(0) > 2 * Z_SCORE
        return bool((implausible and sent.any()) or (sent & large).sum() > 1)

    def _enough(self, sensors: Mask) -> bool:
        return bool(sensors.mean() >= LEAST_SENSORS and sensors @ self.checks.wear.weight >= LEAST_EVIDENCE)

    def _require_enough(self, cycles: Ints, usable: Mask, faults: Ints) -> None:
        newest = cycles > cycles[-1] - self.stale
        from_the_start = usable[cycles < cycles[usable.any(1).argmax()] + self.profile.baseline_rows].any(0)
        if not self._enough(from_the_start):
            raise _refused(
                "too_little_data",
                f"Too little is left to predict from: readings are {commonest_cause(faults)}. Check the "
                "columns, their order and their units against GET /model.",
            )
        if not self._enough(from_the_start & usable[newest].any(0)):
            raise _refused(
                "newest_rows_unusable",
                f"The newest rows are mostly {commonest_cause(faults[newest])}, so the asset's present state "
                "is unknown. Check the feed and send fresh readings.",
                int(newest.argmax()) + 1,
            )


def _refused(code: str, message: str, row: int | None = None) -> Refused:
    return Refused(code, message, field="window", row=row)
