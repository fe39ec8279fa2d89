"""Finding the readings that cannot be trusted, with the limits that the model learnt."""

from collections.abc import Sequence

import numpy as np

from wearline.arrays import Floats, Ints, Mask
from wearline.checks import series
from wearline.checks.agreement import Agreement
from wearline.checks.faults import MEASURED, Fault, Findings
from wearline.checks.stack import Stack
from wearline.checks.wear import WearIndex
from wearline.model.scaling import Scaler
from wearline.model.spec import SensorLimits
from wearline.window import Window

BROKEN_SHARE = 0.3  # a channel with more bad readings than this is left out whole
# A reading is impossible once it lies this many times the range of wear outside that range.
RANGE_MARGIN = 2.0


def furthest(limits: SensorLimits) -> float:
    """The largest scaled reading that is possible for any sensor."""
    low, high = np.array([limits.low, limits.high])
    return float((np.maximum(-low, high) + RANGE_MARGIN * (high - low)).max())


class SensorChecks:
    def __init__(self, scaler: Scaler, limits: SensorLimits, critical: int) -> None:
        self.scaler, self.limits = scaler, limits
        low, high, self.spike = np.array([limits.low, limits.high, limits.spike], np.float32)
        self.middle, self.span = (low + high) / 2, high - low
        self.possible = self.span * (0.5 + RANGE_MARGIN)
        self.rate = self.span / max(critical, 1)  # the most that wear moves a sensor in a cycle
        self.frozen = [b"\1" * (rows - 1) for rows in limits.frozen]
        self.coarse = np.array(limits.coarse, np.float32)
        self.may_be_coarse = self.coarse > 0
        self.fewest_coarse = 2 * len(scaler.centre) + 12  # rows: only those of one regime can be close
        self.wear = WearIndex(limits.wear_offset, limits.wear_slope, limits.wear_weight)
        self.agreement = Agreement(limits, self.wear)

    def find_faults(self, windows: Sequence[Window], stack: Stack) -> Findings:
        """Each check sees only the readings that the ones before it left in."""
        rows = np.asfortranarray(np.concatenate([window.readings for window in windows]))  # see Scaler.pick
        raw, settings = rows.T.take(self.scaler.sensors, 0).T, self.scaler.settings
        inferred = np.isnan(rows.T.take(settings, 0)).T
        for own in map(stack.rows, stack.having(inferred)):
            rows[own, settings] = self.scaler.guess_settings(rows[own])
        scaled, known = self.scaler.scale(rows)
        found = Findings(rows, inferred, scaled, np.isnan(raw).view(np.uint8))  # Fault.MISSING is 1
        coarse = self.find_coarse(stack, raw.T, np.abs(stack.steps(raw.T, np.nan)))
        fresh = self._mark_repeated(stack, raw, coarse, found)
        if np.count_nonzero(known) < known.size:
            found.mark(np.any(~known, axis=1)[:, None], Fault.UNKNOWN_REGIME)
        self._mark_frozen(stack, raw, fresh, coarse, found)
        self._mark_impossible(stack, found)
        for window, sensors in coarse.items():
            found[stack.rows(window)].mark(sensors, Fault.COARSE)
        self._mark_spikes(windows, stack, found)
        self.agreement.mark_inconsistent(stack, found)
        bad = (found.faults == Fault.IMPOSSIBLE) | (found.faults == Fault.INCONSISTENT)
        for own in map(stack.rows, stack.having(bad)):
            _mark_broken(found[own], bad[own])
        return found

    def find_coarse(self, stack: Stack, raw: Floats, steps: Floats) -> dict[int, Mask]:
        """By window, the sensors that move only in steps too large to follow their noise.

        `raw` and the sizes of its `steps` are [sensor, row]. One small step clears a sensor, so few windows
        need sorting.
        """
        found: dict[int, Mask] = {}
        if max(stack.lengths) < self.fewest_coarse:
            return found
        fine = np.logical_or.reduceat((steps < self.coarse[:, None]) & (steps > 0), stack.firsts, 1)
        if not np.count_nonzero(uncleared := self.may_be_coarse > fine.T):
            return found
        for window in set((uncleared & np.any(raw == raw, axis=1)).nonzero()[0].tolist()):
            own = raw.T[stack.rows(window)]
            if len(own) < self.fewest_coarse:
                continue
            gaps = series.least_gaps(own)
            if np.count_nonzero(coarse := self.may_be_coarse & (gaps >= self.coarse)):
                # Where several are, one that never moves at all is coarse too, and not frozen.
                coarse |= self.may_be_coarse & np.isnan(gaps) & (coarse.sum() >= 1 + (len(coarse) > 3))
                coarse &= (~np.isnan(own)).sum(0) >= self.fewest_coarse
                found |= {window: coarse} if coarse.any() else {}
        return found

    def _mark_repeated(
        self, stack: Stack, raw: Floats, coarse: dict[int, Mask], found: Findings
    ) -> Mask | slice:
        """Returns the rows that are no copies. Those that are mostly empty or coarse are alike by chance."""
        if self.limits.rows_repeat or not np.count_nonzero(
            repeated := series.repeated_rows(raw, stack.owner)
        ):
            return slice(None)
        repeated &= 2 * found.faults.sum(1) < raw.shape[1]
        for window, sensors in coarse.items():
            repeated[stack.rows(window)] &= 3 * sensors.sum() < len(sensors)
        found.mark(repeated[:, None], Fault.REPEATED)
        return ~repeated

    def _mark_frozen(
        self, stack: Stack, raw: Floats, fresh: Mask | slice, coarse: dict[int, Mask], found: Findings
    ) -> None:
        """Every reading but the first of a run that is too long."""
        values, owner = raw[fresh], stack.owner[fresh]
        same = values[1:] == values[:-1]
        same[owner[1:] != owner[:-1]] = False
        for sensor, start, stop in series.runs(same, self.frozen):
            if owner[start] not in coarse or not coarse[owner[start]][sensor]:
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

    def _mark_spikes(self, windows: Sequence[Window], stack: Stack, found: Findings) -> None:
        """A spike needs a step from one row to the next that is large, or hidden by a missing reading."""
        missing, steps = np.isnan(found.scaled), np.abs(found.scaled[1:] - found.scaled[:-1])
        restless = ((steps > self.spike) | (missing[1:] != missing[:-1])) & stack.follows[:, None]
        for window in stack.having(restless):
            rows = stack.rows(window)
            spikes = self.spikes(found.scaled[rows], windows[window].numbers(), restless[rows].any(0))
            found[rows].mark(spikes, Fault.SPIKE)

    def spikes(self, scaled: Floats, cycles: Ints, restless: Mask) -> Mask:
        """In one window [row, sensor], among the sensors that are `restless`."""
        own = restless.nonzero()[0]
        median, middle = series.running_median(scaled := scaled[:, own])
        # At the ends of a window the median lags, and wear may have moved on.
        lag = np.abs(cycles - cycles[middle]).astype(np.float32)[:, None]
        # Wear beyond all experience is steep, and noisy in proportion.
        steep = np.maximum(1, 2 * np.abs(median - self.middle[own]) / self.span[own])
        far = np.abs(scaled - median) > (self.spike[own] + lag * self.rate[own]) * steep
        # Sensors that jump toward wear together in the newest rows may be a failure that has just begun.
        if np.count_nonzero(far[newest := slice(-(series.MEDIAN_ROWS // 2), None)]):
            jump = np.where(far[newest], (scaled - median)[newest] * self.wear.gain[own], 0)
            together = (jump > 0).sum(1) >= max(2, min(3, len(self.spike) // 2))
            far[newest] &= ~(together & (jump.sum(1) > 0))[:, None]
        spikes = np.zeros((len(scaled), len(restless)), bool)
        spikes[:, own] = far
        return spikes


def _mark_broken(found: Findings, bad: Mask) -> None:
    if bad.any():
        measured = MEASURED.take(found.faults)
        found.mark_broken((bad & measured).sum(0) > np.maximum(BROKEN_SHARE * measured.sum(0), 2))
