"""Finding a sensor whose level has moved, from the means of stretches of a window.

A shift too small to show in one row shows in a mean. Below, K counts kinds of shift and S sensors.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from wearline.arrays import Floats, Mask
from wearline.checks.agreement import misfit_matrix
from wearline.model.spec import Shift, ShiftKind
from wearline.model.sums import by_length, weighted

LEAST_STEP = 3.5  # standard errors
SUSPECT = 0.65  # of its limit, from which a lasting drift toward health is doubted


class Scores(NamedTuple):
    """[K, S]: `scores` in standard deviations, positive toward wear, and as `shares` of their limits.

    `doubts` [S] is above 1 for a sensor that may be drifting toward health.
    """

    scores: Floats
    shares: Floats
    doubts: Floats


class Contrasts:
    """For each kind of shift, the mean of one stretch of a window less that of another."""

    def __init__(self, kinds: Sequence[tuple[ShiftKind, int]], baseline_rows: int) -> None:
        self.kinds, self.baseline_rows = kinds, baseline_rows
        self.signs = np.array([(1, -(kind != "bias")) for kind, _ in kinds], np.float32)[..., None]
        self.end = max(baseline_rows, *(rows for _, rows in kinds))  # no stretch reaches further from an end
        self.stretches, self.complete = by_length(self._stretches), by_length(self._complete)

    def _stretches(self, length: int) -> tuple[Floats, Floats]:
        """Their rows [K, 2, row] and sizes [K, 2, 1]. None is empty, even in a window of one row."""
        old, found = min(self.baseline_rows, length // 2), np.zeros((len(self.kinds), 2, length), np.float32)
        for (one, other), (kind, rows) in zip(found, self.kinds, strict=True):
            head = min(rows, length)
            if kind == "run_in":
                one[: max(1, head // 4)] = other[head // 2 : head] = 1
            else:
                one[length - head if kind == "bias" else max(length - rows, old) :] = other[: max(1, old)] = 1
        return found, found.sum(2, keepdims=True)

    def _complete(self, length: int) -> tuple[Floats, Floats]:
        """For a window that lacks no reading: the weights [K, row] of its rows, and the variances [K, 1]."""
        if length > 2 * self.end:
            ends, variances = self.complete(2 * self.end)
            weights = np.zeros((len(ends), length), np.float32)
            weights[:, : self.end], weights[:, -self.end :] = ends[:, : self.end], ends[:, self.end :]
            return weights, variances
        rows, sizes = self.stretches(length)
        return (rows * self.signs / sizes).sum(1), (self.signs**2 / sizes).sum(1)

    def measure(self, scaled: Floats) -> tuple[Floats, Floats]:
        """A window's contrasts [K, S], and the variance of each as a multiple of that of one row's noise.

        A contrast is NaN where a sensor lacks most of a stretch.
        """
        if len(scaled) > 2 * self.end:
            scaled = np.concatenate([scaled[: self.end], scaled[-self.end :]])
        if not np.count_nonzero(missing := np.isnan(scaled)):
            weights, variances = self.complete(len(scaled))
            return weights @ scaled, variances
        rows, sizes = self.stretches(len(scaled))
        present = sizes - rows @ missing.astype(np.float32)
        weights = self.signs / np.where(3 * present >= sizes, present, np.where(self.signs, np.nan, 1))
        return (rows @ np.where(missing, 0, scaled) * weights).sum(1), (weights * self.signs).sum(1)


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

    def suspects(self, present: Mask) -> Callable[[Sequence[int], Floats], list[int]]:
        """A search of windows, end to end [S, row], for those with a shift past its limit or in doubt.

        They have every reading of the sensors that are `present`, and 0 for the others.
        """
        matrices, steady, noisy = self._solved(np.broadcast_to(present, self.usual.shape).tobytes())
        low, contrasts = self.per_low.copy(), self.contrasts
        low[self.lasting] = np.minimum(low[self.lasting], self.per_doubt)
        # A share or a doubt is above 1 where contrasts times this are above a bound that goes by the length.
        sides = np.concatenate([matrices * self.per_high[:, None], matrices * low[:, None]], 2)
        usual = (self.usual[:, None] @ sides)[:, 0]
        bound = by_length(lambda n: usual + np.tile(np.sqrt(steady + noisy * contrasts.complete(n)[1]), 2))

        def search(lengths: Sequence[int], scaled: Floats) -> list[int]:
            found = weighted(scaled, lengths, lambda length: contrasts.complete(length)[0])
            bounds = np.array([bound(min(length, 2 * contrasts.end)) for length in lengths])
            past = (found.swapaxes(0, 1) @ sides).swapaxes(0, 1) > bounds
            return past.nonzero()[0].tolist() if np.count_nonzero(past) else []

        return search

    def of_one(self, scaled: Floats) -> Scores:
        """From the sensors that the window has."""
        contrasts, variances = self.contrasts.measure(scaled)
        present = contrasts == contrasts
        if not present.all():
            contrasts, variances = np.where(present, contrasts, 0), np.where(present, variances, 1)
        matrices, lasting, noisy = self._solved(present.tobytes())
        scores = ((contrasts - self.usual)[:, None] @ matrices)[:, 0] / np.sqrt(lasting + noisy * variances)
        shares = np.maximum(scores * self.per_high, scores * self.per_low)
        return Scores(scores, shares, scores[self.lasting] * self.per_doubt)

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
    values, missing = scaled.astype(np.float64), np.isnan(scaled)
    for sensor in np.flatnonzero(missing.any(0)) if np.count_nonzero(missing) else ():
        there = (~missing[:, sensor]).nonzero()[0]
        values[:, sensor] = (
            np.interp(np.arange(len(values)), there, values[there, sensor]) if len(there) else 0
        )
    basis, left = _polynomials(len(scaled))
    return np.add.accumulate((basis @ (basis.T @ values) - values)[:-1]) / left, left


@by_length
def _polynomials(length: int) -> tuple[Floats, Floats]:
    """An orthonormal basis [row, degree], and how much of a step after each row it cannot follow."""
    basis = np.linalg.qr(np.vander(np.linspace(-1, 1, length), min(6, 2 + length // 30)))[0]
    return basis, np.maximum(np.arange(1, length) - np.square(basis.cumsum(0)[:-1]).sum(1), 1e-3)[:, None]
