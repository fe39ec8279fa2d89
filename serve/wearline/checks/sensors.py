"""Finding the readings that cannot be trusted, with the limits that the model learnt."""

import numpy as np

from wearline.arrays import Floats, Ints, Mask
from wearline.checks import series
from wearline.checks.agreement import Agreement
from wearline.checks.faults import MEASURED, Fault, Findings
from wearline.checks.stack import Stack
from wearline.checks.wear import WearIndex
from wearline.model.scaling import Scaler
from wearline.model.spec import SensorLimits

BROKEN_SHARE = 0.3  # a channel with more bad readings than this is left out whole
# A reading is impossible once it lies this many times the range of wear outside that range.
RANGE_MARGIN = 2.0


class SensorChecks:
    def __init__(self, scaler: Scaler, limits: SensorLimits, critical: int) -> None:
        self.scaler, self.limits = scaler, limits
        low, high, self.spike = np.array([limits.low, limits.high, limits.spike], np.float32)
        self.middle, self.span = (low + high) / 2, high - low
        self.possible = self.span * (0.5 + RANGE_MARGIN)
        self.rate = self.span / max(critical, 1)  # the most that wear moves a sensor in a cycle
        self.frozen = [b"\1" * (rows - 1) for rows in limits.frozen]
        self.wear = WearIndex(limits.wear_offset, limits.wear_slope, limits.wear_weight)
        self.agreement = Agreement(limits, self.wear)

    def find_faults(self, stack: Stack) -> Findings:
        """Each check sees only the readings that the ones before it left in."""
        rows, settings = stack.readings, self.scaler.settings
        raw = rows.T.take(self.scaler.sensors, 0).T
        inferred = np.isnan(rows.T.take(settings, 0)).T
        for own in map(stack.rows, stack.having(inferred)):
            rows[own, settings] = self.scaler.guess_settings(rows[own])
        scaled, known = self.scaler.scale(rows)
        found = Findings(rows, inferred, scaled, np.isnan(raw).view(np.uint8))  # Fault.MISSING is 1
        fresh = self._mark_repeated(stack, raw, found)
        if np.count_nonzero(known) < known.size:
            found.mark(np.any(~known, axis=1)[:, None], Fault.UNKNOWN_REGIME)
        self._mark_frozen(stack, raw, fresh, found)
        self._mark_impossible(stack, found)
        self._mark_spikes(stack, found)
        self.agreement.mark_inconsistent(stack, found)
        for own in map(stack.rows, stack.having(found.faults)):
            faults = found.faults[own]
            _mark_broken(found[own], (faults == Fault.IMPOSSIBLE) | (faults == Fault.INCONSISTENT))
        return found

    def _mark_repeated(self, stack: Stack, raw: Floats, found: Findings) -> Mask | slice:
        """Returns the rows that are no copies."""
        if self.limits.rows_repeat or not np.count_nonzero(
            repeated := series.repeated_rows(raw, stack.owner)
        ):
            return slice(None)
        repeated &= 2 * found.faults.sum(1) < raw.shape[1]  # rows that are mostly empty are alike by chance
        found.mark(repeated[:, None], Fault.REPEATED)
        return ~repeated

    def _mark_frozen(self, stack: Stack, raw: Floats, fresh: Mask | slice, found: Findings) -> None:
        """Every reading but the first of a run that is too long."""
        values, owner = raw[fresh], stack.owner[fresh]
        same = values[1:] == values[:-1]
        same[owner[1:] != owner[:-1]] = False
        for sensor, start, stop in series.runs(same, self.frozen):
            rows = np.arange(len(raw))[fresh][start + 1 : stop]
            rows = rows[found.faults[rows, sensor] == Fault.NONE]
            found.faults[rows, sensor], found.scaled[rows, sensor] = Fault.FROZEN, np.nan

    def _mark_impossible(self, stack: Stack, found: Findings) -> None:
        """Readings far outside the range of wear, unless the sensor had been on its way there."""
        distances = found.scaled - self.middle
        outside = np.abs(distances) > self.possible
        for rows in map(stack.rows, stack.having(outside)):
            distance, impossible = distances[rows], outside[rows]
            for side in (distance, -distance):
                on_its_way = (side > self.span) & (side <= self.possible)
                impossible &= ~((np.cumsum(on_its_way, 0) >= 2) & (side > 0) & (side < 100 * self.span))
            found[rows].mark(impossible, Fault.IMPOSSIBLE)
            # Swapped channels are impossible in some regimes, and merely far off in others.
            _mark_broken(found[rows], impossible.any(0) & (np.abs(distance) > self.span))

    def _mark_spikes(self, stack: Stack, found: Findings) -> None:
        """A spike needs a step from one row to the next that is large, or hidden by a missing reading."""
        restless = ~(np.abs(found.scaled[1:] - found.scaled[:-1]) <= self.spike) & stack.follows[:, None]
        for window in stack.having(restless):
            rows = stack.rows(window)
            spikes = self._spikes(found.scaled[rows], stack.windows[window].numbers(), restless[rows].any(0))
            found[rows].mark(spikes, Fault.SPIKE)

    def _spikes(self, scaled: Floats, cycles: Ints, restless: Mask) -> Mask:
        median, middle = series.running_median(scaled)
        # At the ends of a window the median lags, and wear may have moved on.
        allowed = self.spike + np.abs(cycles - cycles[middle]).astype(np.float32)[:, None] * self.rate
        # Wear beyond all experience is steep, and noisy in proportion.
        allowed *= np.maximum(1, 2 * np.abs(median - self.middle) / self.span)
        spikes: Mask = (np.abs(scaled - median) > allowed) & restless
        # Sensors that jump toward wear together in the newest rows may be a failure that has just begun.
        newest = slice(-(series.MEDIAN_ROWS // 2), None)
        jump = np.where(spikes[newest], (scaled - median)[newest] * self.wear.gain, 0)
        together = (jump > 0).sum(1) >= max(2, min(3, len(self.spike) // 2))
        spikes[newest] &= ~(together & (jump.sum(1) > 0))[:, None]
        return spikes


def _mark_broken(found: Findings, bad: Mask) -> None:
    if bad.any():
        measured = MEASURED.take(found.faults)
        found.mark_broken((bad & measured).sum(0) > np.maximum(BROKEN_SHARE * measured.sum(0), 2))
