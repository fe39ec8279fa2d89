"""Telling, in a few passes over a stack, the windows in which no check would find anything.

It judges nothing: it measures what the checks measure, and sends them any window that nears a limit.
"""

from collections.abc import Sequence

import numpy as np

from wearline.arrays import Floats, Ints, Mask
from wearline.checks import positions, series
from wearline.checks.course import CourseChecks
from wearline.checks.order import WearCourse, is_restless
from wearline.checks.sensors import SensorChecks
from wearline.checks.stack import Stack
from wearline.window import Window

NEAR = 0.999  # of a limit, which leaves room for rounding


class Screen:
    """For windows in which only the sensors that are `present` have readings.

    Arrays are [channel, row]. S counts sensors.
    """

    def __init__(self, checks: SensorChecks, course: CourseChecks, present: Mask) -> None:
        self.checks, self.course, self.scaler = checks, course, checks.scaler
        self.settings, self.sensors = len(self.scaler.settings), len(self.scaler.sensors)
        self.noise, self.shifted = checks.wear.variance(course.noise), course.shifts.suspects(present)
        self.present, self.absent = present, np.flatnonzero(~present).tolist()
        self.evidence = float(present @ checks.wear.weight) if self.absent else 1
        misfit = checks.agreement.matrix(present.tobytes()).T
        # Each sensor's misfit, and the wear.
        self.implied = np.vstack([misfit, checks.wear.gain / self.evidence])
        known, steps = np.zeros(self.settings), np.zeros(self.sensors)
        middle = np.concatenate([known, checks.middle * present, misfit @ checks.agreement.mean, steps])
        reach = NEAR * np.concatenate([known + 1, checks.possible, checks.agreement.limit, checks.spike])
        self.low, self.high = np.array([middle - reach, middle + reach], np.float32)

    def look(self, windows: Sequence[Window], stack: Stack) -> tuple[Floats, set[int], set[int]]:
        """The scaled sensors with the regimes, the windows whose readings need a look, and others whose
        course does.
        """
        picked = self.scaler.pick(np.concatenate([window.readings for window in windows]))
        standard = self.scaler.standardise(picked)
        scaled = standard[self.settings :]
        if self.absent:
            scaled[self.absent] = 0
        implied = self.implied @ scaled[: self.sensors]
        faulty = self._out_of_bounds(windows, stack, standard, implied)
        if len(faulty) < len(windows):
            faulty.update(self._too_alike(stack, picked[-self.sensors :]))
        if len(faulty) == len(windows):
            return scaled, faulty, set()
        wear = implied[-1].astype(np.float64)
        for window in faulty:
            wear[stack.rows(window)] = 0
        astray = {
            *self.shifted(stack.lengths, scaled[: self.sensors]),
            *self._falling(stack, wear, scaled),
            *self._shuffled(windows, stack, wear, scaled),
            *self._with_gaps(windows),
        }
        return scaled, faulty, astray - faulty

    def _out_of_bounds(
        self, windows: Sequence[Window], stack: Stack, standard: Floats, implied: Floats
    ) -> set[int]:
        """A reading that is missing, of an unknown regime, impossible, inconsistent or a spike."""
        own = standard[: self.settings + self.sensors]
        sensors = own[self.settings :]
        measures = np.concatenate([own, implied[:-1], steps := stack.steps(sensors, 0)])
        within = (np.minimum.reduce(measures, 1) >= self.low) & (np.maximum.reduce(measures, 1) <= self.high)
        if np.count_nonzero(within) == len(within):
            return set()

        def past(which: Ints) -> set[int]:
            inside = (measures[which] >= self.low[which, None]) & (measures[which] <= self.high[which, None])
            return set(stack.having(~inside.T))

        def spiked(window: int) -> bool:
            """Over a long life, noise alone makes a step that large."""
            rows = stack.rows(window)
            restless = np.abs(steps[:, rows]).max(1) > self.high[-self.sensors :]
            return bool(self.checks.spikes(sensors[:, rows].T, windows[window].numbers(), restless).any())

        outside, first_step = np.flatnonzero(~within), len(measures) - self.sensors
        faulty = past(outside[outside < first_step])
        if len(faulty) < len(windows):
            faulty.update(filter(spiked, past(outside[outside >= first_step]) - faulty))
        return faulty

    def _too_alike(self, stack: Stack, raw: Floats) -> list[int]:
        """Readings that are coarse or repeated, or may be frozen."""
        checks, steps = self.checks, np.abs(stack.steps(raw, np.nan))
        found = [int(stack.owner[start]) for _, start, _ in series.runs(steps.T == 0, checks.frozen)]
        found += checks.find_coarse(stack, raw, steps)
        if not checks.limits.rows_repeat:
            found += stack.having(series.repeated_rows(raw.T, stack.owner)[:, None])
        return found

    def _falling(self, stack: Stack, wear: Floats, scaled: Floats) -> list[int]:
        limits, found = [each for each in self.course.suspect_falls if each[0] < max(stack.lengths)], set()
        if limits and len(stack.lengths) > 1:
            # Each window's wear is lifted clear of the last one's, so that one running peak serves them all.
            wear = wear + stack.owner * (max(limits)[0] * float(wear.max() - wear.min()))
        for count, limit in limits:
            found.update(stack.owner[(series.recovery(wear, count) > NEAR * limit).nonzero()].tolist())
        return [window for window in found if self._course(stack, window, scaled).fall(limits)]

    def _shuffled(self, windows: Sequence[Window], stack: Stack, wear: Floats, scaled: Floats) -> list[int]:
        if all(window.cycles is not None for window in windows):
            return []
        parts = np.array([wear, wear, stack.steps(wear, 0)])
        parts[1:] **= 2
        sums, long = np.add.reduceat(parts, stack.firsts, 1).T.tolist(), self.course.profile.baseline_rows
        restless = (
            i
            for i, (length, own) in enumerate(zip(stack.lengths, sums, strict=True))
            if is_restless(own, length, length, self.noise, long) and windows[i].cycles is None
        )
        regimes = scaled[self.sensors :]
        return [
            i
            for i in restless
            if any(self.course.shuffled(self._course(stack, i, scaled), regimes[:, stack.rows(i)].argmax(0)))
        ]

    def _with_gaps(self, windows: Sequence[Window]) -> list[int]:
        usual = self.course.limits.usual_gap
        return [
            i for i, w in enumerate(windows) if w.cycles is not None and len(positions.gaps(w.cycles, usual))
        ]

    def _course(self, stack: Stack, window: int, scaled: Floats) -> WearCourse:
        own = scaled[: self.sensors, stack.rows(window)].T
        return WearCourse(self.checks.wear, np.where(self.present, own, np.nan) if self.absent else own)
