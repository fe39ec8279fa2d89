"""The one scoring path: check the sensors, run the graph, read off the answer."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import UNSET
from msgspec.structs import replace

from wearline.arrays import Floats
from wearline.checks.cleaning import Cleaned, Cleaner
from wearline.checks.faults import AGE_CONTRADICTED, TOO_FEW_ROWS, Notice
from wearline.chunks import chunks
from wearline.errors import BadInput, WearlineError
from wearline.files.hints import take_hints
from wearline.files.in_memory import to_window
from wearline.model.file import Model, open_model, shipped_model
from wearline.model.graph import run_graph
from wearline.model.spec import CRITICAL, DEGRADING, HEALTHY, STATES
from wearline.scoring import dates, reasons
from wearline.scoring.distribution import Estimator, Tolerance, call_state
from wearline.scoring.prediction import Band, ModelId, Outcome, Prediction, Probabilities, name_lines
from wearline.window import Window, make_options

AT_ONCE = 1_000_000  # numbers: enough for windows of like length to share calls to the graph


class Predictor:
    """Scores windows with one model file, by default the shipped one. Safe to share between threads."""

    def __init__(
        self,
        model: str | PathLike[str] | Model | None = None,
        *,
        critical_threshold: float | None = None,
        name: str | None = None,
    ) -> None:
        if critical_threshold is not None and not 0 < critical_threshold <= 1:
            raise BadInput("invalid_setting", "critical_threshold must be above 0 and at most 1.")
        if name and not re.fullmatch(r"[A-Za-z0-9_.-]+", name):  # it goes into URLs and metric labels
            raise BadInput("invalid_setting", "A model's name has only letters, digits, _, . and -.")
        self.model = model if isinstance(model, Model) else open_model(Path(model or shipped_model()))
        self.spec = self.model.spec
        self.id = ModelId(name or self.spec.name, self.model.version)
        self.critical_threshold = critical_threshold or self.spec.caution.critical_threshold
        # Freeing one large block makes glibc keep that much heap (mallopt(3), M_MMAP_THRESHOLD). Otherwise
        # every pass faults its arrays in afresh, which takes longer than the sensor checks do.
        np.empty(2**22, np.uint8)
        self.cleaner = Cleaner(self.spec)
        self.estimator = Estimator(self.spec.bins, self.spec.band_levels)
        self._tolerance = Tolerance(self.spec.caution).of

    def predict(self, window: Any, *, columns: Sequence[str] | None = None, **options: Any) -> Prediction:
        """Score an array [row, channel], a list of rows or a data frame, oldest row first.

        `options` are the request fields of `POST /predict`, and for a frame `asset_column`, `cycle_column`
        and `date_order`. Raises BadInput or Refused.
        """
        hints = take_hints(options, "python")
        (outcome,) = self.score([to_window(self.spec, window, columns, make_options(options), hints)])
        if isinstance(outcome, WearlineError):
            raise outcome
        return outcome

    def predict_many(
        self, windows: Iterable[Any], *, columns: Sequence[str] | None = None, **options: Any
    ) -> list[Outcome]:
        """Score many windows together. One that fails gives its error in place of a prediction."""
        hints, shared = take_hints(options, "python"), make_options(options)

        def validated(window: Any) -> Window | WearlineError:
            try:
                return to_window(self.spec, window, columns, shared, hints)
            except BadInput as error:
                return error.about(shared.asset_id)

        return list(self.stream(map(validated, windows)))

    def stream(self, items: Iterable[Window | WearlineError]) -> Iterator[Outcome]:
        """Score any number of windows, in order, a chunk at a time. Errors pass through."""
        return (outcome for _, outcome in self.pairs(items))

    def pairs(
        self, items: Iterable[Window | WearlineError], *, dated: bool = False
    ) -> Iterator[tuple[Window | WearlineError, Outcome]]:
        """As `stream`, with each outcome beside its window. `dated` adds dates where the rows have them."""
        for chunk in chunks(items, lambda i: i.readings.size if isinstance(i, Window) else 0, AT_ONCE):
            for item, outcome in zip(chunk, self.score(chunk), strict=True):
                if dated and isinstance(item, Window) and isinstance(outcome, Prediction):
                    self._add_dates(item, outcome)
                yield item, outcome

    def _add_dates(self, window: Window, prediction: Prediction) -> None:
        if (period := self.spec.layout.period_seconds) and window.times is not None:
            newest = window.times[dates.undoubted(window, prediction) - 1]
            prediction.time = dates.reading_time(newest, period)
            prediction.due = dates.due(prediction, newest, period, self.spec.bins.healthy)
            if prediction.state == "critical":
                since = window.times[reasons.turned_critical(window, self.stream) - 1]
                prediction.critical_since = dates.reading_time(min(since, newest), period)

    def score(self, items: Sequence[Window | WearlineError]) -> list[Outcome]:
        """Score windows in one pass. No answer depends on the other windows."""
        windows = [item for item in items if isinstance(item, Window)]
        cleaned = self.cleaner.clean(windows)
        sound = [item for item in cleaned if isinstance(item, Cleaned)]
        answers, outcomes = iter(self._answer(sound) if sound else ()), list[Outcome]()
        for sent, item in zip(windows, cleaned, strict=True):
            outcomes.append(self._with_reasons(sent, *next(answers)) if isinstance(item, Cleaned) else item)
            if sent.origin:
                name_lines(outcomes[-1], sent.origin)
        if len(windows) == len(items):
            return outcomes
        scored = iter(outcomes)
        return [next(scored) if isinstance(item, Window) else item for item in items]

    def _with_reasons(self, sent: Window, cleaned: Cleaned, prediction: Prediction) -> Prediction:
        prediction.warnings = self.cleaner.warnings(sent, cleaned)
        if sent.options.explain:
            prediction.drivers, others = reasons.drivers(self.model, self.cleaner.scaler, sent, cleaned)
            prediction.left_out = others or UNSET
        if sent.options.trend:
            prediction.trend = reasons.trend(sent, prediction, self.stream, self.spec.layout.period_seconds)
        return prediction

    def _answer(self, items: list[Cleaned]) -> list[tuple[Cleaned, Prediction]]:
        """Each window's prediction, with the reading of it that was taken: a rival, if more urgent."""
        readings = items + [rival for item in items for rival in item.rivals]
        probabilities, distribution, doubt = self._run(readings)
        if doubted := [i for i, chance in enumerate(doubt.tolist()) if chance >= self.spec.caution.age_doubt]:
            for i in doubted:
                readings[i] = replace(readings[i], window=replace(readings[i].window, age=None))
                message = "The readings do not fit the stated age, so the age was not used."
                readings[i].notices.append(Notice(AGE_CONTRADICTED, None, message))
            ageless = self._run([readings[i] for i in doubted])
            probabilities[doubted], distribution[doubted], _ = ageless
        answers = list(zip(readings, self._describe(readings, probabilities, distribution), strict=True))
        if len(readings) == len(items):
            return answers
        rivals = iter(answers[len(items) :])
        return [
            max(answer, *islice(rivals, len(item.rivals)), key=_urgency) if item.rivals else answer
            for item, answer in zip(items, answers, strict=False)
        ]

    def _run(self, items: list[Cleaned]) -> list[Floats]:
        return run_graph(self.model, [item.window for item in items], [item.scaled for item in items])

    def _describe(
        self, items: list[Cleaned], probabilities: Floats, distribution: Floats
    ) -> list[Prediction]:
        confidences, faulty = [i.window.options.confidence for i in items], [i.faulty for i in items]
        estimates = self.estimator.estimate(distribution, confidences, faulty)
        rounded = (np.rint(np.multiply(probabilities, 1e4, dtype=np.float64)) / 1e4).tolist()
        columns = items, rounded, probabilities[:, CRITICAL].tolist(), estimates, distribution
        predictions = []
        for item, chances, critical, (rul, low, high), own in zip(*columns, strict=True):
            # An asset that was out of sight may have worn, and a few noisy rows leave that in doubt.
            state = call_state(chances, self.critical_threshold / (2 if item.returning else 1))
            options = item.window.options
            if state == HEALTHY and item.cautious:
                state = DEGRADING
            elif state == HEALTHY and critical >= self._tolerance(item.rows, item.window.age):
                state = DEGRADING
                message = "The asset looks healthy, but so few readings cannot rule out wear. More will tell."
                item.notices.append(Notice(TOO_FEW_ROWS, None, message))
            band = Band(low, high if high <= self.estimator.healthy else None, options.confidence)
            prediction = Prediction(
                options.asset_id,
                item.age,
                STATES[state],
                Probabilities(*chances),
                rul,
                band,
                item.notices,
                self.id,
            )
            prediction.distribution = own
            if options.horizon is not None:
                chance = self.estimator.failure_probability(own, options.horizon)
                prediction.failure_probability = round(float(chance), 4)
            predictions.append(prediction)
        return predictions


def _urgency(answer: tuple[Cleaned, Prediction]) -> int:
    return STATES.index(answer[1].state)
