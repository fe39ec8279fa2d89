"""The one scoring path: check the sensors, run the graph, read off the answer."""

from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from wearline.arrays import Floats
from wearline.checks.cleaning import Cleaned, Cleaner
from wearline.checks.faults import AGE_CONTRADICTED, Notice
from wearline.chunks import chunks
from wearline.errors import BadInput, WearlineError
from wearline.files.in_memory import to_window
from wearline.model.file import Model, open_model, shipped_model
from wearline.model.graph import run_graph
from wearline.model.spec import STATES
from wearline.scoring import reasons
from wearline.scoring.distribution import DEFAULT_CRITICAL_THRESHOLD, Estimator, call_state
from wearline.scoring.prediction import Band, ModelId, Outcome, Prediction, Probabilities
from wearline.window import Window, make_options

DOUBTED = 0.4  # the chance of a stated age being too low, from which it is set aside
AT_ONCE = 1_000_000  # numbers: enough for windows of like length to share calls to the graph


class Predictor:
    """Scores windows with one model file, by default the shipped one. Safe to share between threads."""

    def __init__(
        self,
        model: str | PathLike[str] | Model | None = None,
        *,
        critical_threshold: float = DEFAULT_CRITICAL_THRESHOLD,
    ) -> None:
        if not 0 < critical_threshold <= 1:
            raise BadInput("invalid_setting", "critical_threshold must be above 0 and at most 1.")
        self.model = model if isinstance(model, Model) else open_model(Path(model or shipped_model()))
        self.spec = self.model.spec
        self.id = ModelId(self.spec.name, self.model.version)
        self.critical_threshold = critical_threshold
        # Freeing one large block makes glibc keep that much heap (mallopt(3), M_MMAP_THRESHOLD). Otherwise
        # every pass faults its arrays in afresh, which takes longer than the sensor checks do.
        np.empty(2**22, np.uint8)
        self.cleaner = Cleaner(self.spec)
        self.estimator = Estimator(self.spec.bins, self.spec.band_levels)

    def predict(self, window: Any, *, columns: Sequence[str] | None = None, **options: Any) -> Prediction:
        """Score an array [row, channel], a list of rows or a data frame, oldest row first.

        `options` are the request fields of `POST /predict`. Raises BadInput or Refused.
        """
        (outcome,) = self.score([to_window(self.spec, window, columns, make_options(options))])
        if isinstance(outcome, WearlineError):
            raise outcome
        return outcome

    def predict_many(
        self, windows: Iterable[Any], *, columns: Sequence[str] | None = None, **options: Any
    ) -> list[Outcome]:
        """Score many windows together. One that fails gives its error in place of a prediction."""
        shared = make_options(options)

        def validated(window: Any) -> Window | WearlineError:
            try:
                return to_window(self.spec, window, columns, shared)
            except BadInput as error:
                return error.about(shared.asset_id)

        return list(self.stream(map(validated, windows)))

    def stream(self, items: Iterable[Window | WearlineError]) -> Iterator[Outcome]:
        """Score any number of windows, in order, a chunk at a time. Errors pass through."""
        for chunk in chunks(items, lambda i: i.readings.size if isinstance(i, Window) else 0, AT_ONCE):
            yield from self.score(chunk)

    def score(self, items: Sequence[Window | WearlineError]) -> list[Outcome]:
        """Score windows in one pass. No answer depends on the other windows."""
        windows = [item for item in items if isinstance(item, Window)]
        checked = iter(self.cleaner.clean(windows))
        cleaned = [next(checked) if isinstance(item, Window) else item for item in items]
        sound = [item for item in cleaned if isinstance(item, Cleaned)]
        answers = iter(self._answer(sound) if sound else ())
        outcomes = [next(answers) if isinstance(item, Cleaned) else item for item in cleaned]
        for sent, kept, outcome in zip(items, cleaned, outcomes, strict=True):
            if isinstance(sent, Window) and isinstance(kept, Cleaned) and isinstance(outcome, Prediction):
                self._add_reasons(sent, kept.window, outcome)
        return outcomes

    def _add_reasons(self, sent: Window, cleaned: Window, prediction: Prediction) -> None:
        if sent.options.explain:
            if any(notice.code == AGE_CONTRADICTED for notice in prediction.warnings):
                cleaned = replace(cleaned, age=None)
            prediction.drivers = reasons.drivers(self.model, self.cleaner, sent, cleaned)
        if sent.options.trend:
            prediction.trend = reasons.trend(sent, bool(prediction.warnings), self.stream)

    def _answer(self, items: list[Cleaned]) -> list[Prediction]:
        windows = [item.window for item in items]
        probabilities, distribution, doubt = run_graph(self.model, windows)
        if doubted := [i for i, chance in enumerate(doubt.tolist()) if chance >= DOUBTED]:
            ageless = [replace(windows[i], age=None) for i in doubted]
            probabilities[doubted], distribution[doubted], _ = run_graph(self.model, ageless)
            for i in doubted:
                message = "The readings show more wear than the stated age allows, so the age was not used."
                items[i].notices.append(Notice(AGE_CONTRADICTED, None, message))
        self.estimator.lean_safe(probabilities, distribution, np.array([item.rows for item in items]))
        return self._describe(items, probabilities, distribution)

    def _describe(
        self, items: list[Cleaned], probabilities: Floats, distribution: Floats
    ) -> list[Prediction]:
        estimates = self.estimator.estimate(distribution, [item.window.options.confidence for item in items])
        rounded = np.rint(probabilities.astype(np.float64) * 1e4) / 1e4
        columns = [column.tolist() for column in (rounded, *estimates)]
        predictions = []
        for i, (item, chances, rul, low, high) in enumerate(zip(items, *columns, strict=True)):
            options = item.window.options
            prediction = Prediction(
                options.asset_id,
                item.window.age,
                STATES[call_state(chances[0], chances[1], chances[2], self.critical_threshold)],
                Probabilities(*chances),
                rul,
                Band(low, high if high <= self.estimator.healthy else None, options.confidence),
                item.notices,
                self.id,
            )
            if options.horizon is not None:
                chance = self.estimator.failure_probability(distribution[i], options.horizon)
                prediction.failure_probability = round(float(chance), 4)
            predictions.append(prediction)
        return predictions
