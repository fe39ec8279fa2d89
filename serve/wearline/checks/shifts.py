"""Finding a sensor whose level has moved, from the means of stretches of a window.

A shift too small to show in one row shows in a mean. Below, W counts windows, K kinds of shift and S sensors.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from wearline.arrays import Floats, Ints, Mask
from wearline.checks.agreement import misfit_matrix
from wearline.checks.stack import Stack
from wearline.model.spec import Shift, ShiftKind

LEAST_STEP = 3.5  # standard errors
SUSPECT = 0.65  # of its limit, from which a lasting drift toward health is doubted


class Scores(NamedTuple):
    """[..., K, S]: `scores` in standard deviations, positive toward wear, and as `shares` of their limits.

    `doubts` [..., S] is above 1 for a sensor that may be drifting toward health.
    """

    scores: Floats
    shares: Floats
    doubts: Floats


class Contrasts:
    """For each kind of shift, the mean of one stretch of a window less that of another."""

    def __init__(self, kinds: Sequence[tuple[ShiftKind, int]], baseline_rows: int) -> None:
        self.kinds, self.baseline_rows = kinds, baseline_rows
        self.stretches = lru_cache(1024)(self._stretches)
        self.signs = np.array([(1, -(kind != "bias")) for kind, _ in kinds], np.float32)[..., None]

    def _stretches(self, length: int) -> Ints:
        """[K, 2, 2]: the first row and the end of each. None is empty, even in a window of one row."""
        old, found = min(self.baseline_rows, length // 2), []
        for kind, rows in self.kinds:
            head = min(rows, length)
            if kind == "run_in":
                found.append([(0, max(1, head // 4)), (head // 2, head)])
            else:
                first = length - head if kind == "bias" else max(length - rows, old)
                found.append([(first, length), (0, max(1, old))])
        return np.array(found)

    def measure(self, stack: Stack, scaled: Floats) -> tuple[Floats, Floats]:
        """The contrasts [W, K, S], and the variance of each as a multiple of that of one row's noise.

        A contrast is NaN where a sensor lacks most of a stretch.
        """
        bounds = np.array(list(map(self.stretches, stack.lengths)))
        counts: Floats = (bounds[..., 1:] - bounds[..., :1]).astype(np.float32)
        bounds += np.array(stack.starts[:-1])[:, None, None, None]

        def totals(values: Floats | Mask) -> Floats:
            padded = np.zeros((values.shape[1], len(values) + 1), np.float32)
            padded[:, :-1] = values.T
            return np.add.reduceat(padded, bounds.ravel(), 1)[:, ::2].T.reshape(*bounds.shape[:3], -1)

        if np.count_nonzero(missing := np.isnan(scaled)):
            scaled, present = np.where(missing, 0, scaled), totals(~missing)
            counts = np.where(3 * present >= counts, present, np.where(self.signs, np.nan, 1))
        weights = self.signs / counts
        parts, variances = totals(scaled) * weights, weights * self.signs
        return parts[:, :, 0] + parts[:, :, 1], variances[:, :, 0] + variances[:, :, 1]


class Shifts:
    def __init__(self, shifts: Sequence[Shift], baseline_rows: int, noise: Floats, slope: Floats) -> None:
        self.shifts, self.noise, self.toward_wear = shifts, noise, np.where(slope < 0, -1, 1)
        self.contrasts = Contrasts([(shift.kind, shift.rows) for shift in shifts], baseline_rows)
        self.usual = np.array([shift.mean for shift in shifts], np.float32)
        limits, kinds = np.array([s.limit for s in shifts]), np.array([[s.kind] for s in shifts])
        # Only a fall can be a run-in, and a constant bias toward wear cannot be told from wear.
        self.per_high = np.where(kinds == "bias", 0, 1 / limits).astype(np.float32)
        self.per_low = np.where(kinds == "run_in", 0, -1 / limits).astype(np.float32)
        lasting = max(shifts, key=lambda shift: (shift.kind == "drift", shift.rows))
        self.lasting = shifts.index(lasting)
        self.per_doubt = self.per_low[self.lasting] / SUSPECT * (lasting.kind == "drift")
        self._solved = lru_cache(64)(self._solve)
        self._complete = np.ones(self.usual.shape, bool).tobytes()

    def suspects(self, stack: Stack, scaled: Floats) -> list[int]:
        """The windows that have a shift past its limit or in doubt, among those that lack no reading."""
        _, shares, doubts = self._score(*self.contrasts.measure(stack, scaled), self._complete)
        return [i for i, most in enumerate(np.maximum(shares.max(1), doubts).max(1).tolist()) if most > 1]

    def of_one(self, scaled: Floats) -> Scores:
        """From the sensors that the window has."""
        contrasts, variances = self.contrasts.measure(Stack([len(scaled)]), scaled)
        missing = np.isnan(contrasts)
        found = self._score(
            np.where(missing, 0, contrasts), np.where(missing, 1, variances), (~missing).tobytes()
        )
        return Scores(*(part[0] for part in found))

    def _score(self, contrasts: Floats, variances: Floats, pattern: bytes) -> Scores:
        matrices, lasting, noisy = self._solved(pattern)
        misfits = ((contrasts - self.usual).swapaxes(0, 1) @ matrices).swapaxes(0, 1)
        scores = misfits / np.sqrt(lasting + noisy * variances)
        shares = np.maximum(scores * self.per_high, scores * self.per_low)
        return Scores(scores, shares, scores[:, self.lasting] * self.per_doubt)

    def _solve(self, pattern: bytes) -> tuple[Floats, Floats, Floats]:
        """The misfit matrices [K, S, S], and the parts [K, S] of a misfit's variance that last and that
        are noise. Only the second averages out over rows.
        """
        matrices = np.zeros((*self.usual.shape, len(self.noise)), np.float32)
        patterns = np.frombuffer(pattern, bool).reshape(self.usual.shape)
        for matrix, shift, present in zip(matrices, self.shifts, patterns, strict=True):
            among = np.ix_(present, present)
            covariance = np.array(shift.covariance)[among]
            if shift.kind == "run_in":
                matrix[among] = np.diag(covariance.diagonal() ** -0.5)
            elif present.sum() >= shift.fewest_sensors:
                matrix[among] = misfit_matrix(covariance)
        matrices *= self.toward_wear
        noisy = (matrices * (self.noise @ matrices)).sum(1).astype(np.float32)
        lasting = np.maximum(1 - noisy * np.array([[shift.noise] for shift in self.shifts], np.float32), 0.02)
        return matrices, lasting, noisy


def find_step(scaled: Floats, noise: Floats) -> tuple[int, Floats]:
    """The row of one window at which sensors most clearly jump, and by how much each does, or 0."""
    sizes, weight = step_sizes(scaled)
    scores = np.square(sizes) * weight / noise.diagonal()
    before = int(np.maximum(scores - 4, 0).sum(1).argmax())
    return before + 1, np.where(scores[before] > LEAST_STEP**2, sizes[before], 0)


def step_sizes(scaled: Floats) -> tuple[Floats, Floats]:
    """How far each sensor would have jumped after each row [row - 1, S], and how many rows' worth say so.

    Wear is smooth, so each sensor is fitted with a polynomial and a step at every row in turn.
    """
    position, values = np.linspace(-1, 1, len(scaled)), np.zeros(scaled.shape)
    for column, readings in zip(values.T, scaled.T, strict=True):
        if (there := ~np.isnan(readings)).any():
            column[:] = np.interp(position, position[there], readings[there])
    basis = np.linalg.qr(np.vander(position, min(6, 2 + len(scaled) // 30)))[0]
    residual = values - basis @ (basis.T @ values)
    # How much of a step after each row the polynomial cannot follow.
    left = np.maximum(np.arange(1, len(scaled)) - np.square(basis.cumsum(0)[:-1]).sum(1), 1e-3)[:, None]
    return -residual.cumsum(0)[:-1] / left, left
