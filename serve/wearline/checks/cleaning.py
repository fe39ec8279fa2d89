"""What is done about faults: leave them out and say so, or refuse the window."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
from msgspec import Struct

from wearline.arrays import Floats, Ints, Mask
from wearline.checks import positions
from wearline.checks.course import CourseChecks
from wearline.checks.draft import Draft
from wearline.checks.faults import USABLE, Fault, Findings, Notice, commonest_cause, notice, notices
from wearline.checks.screen import Screen
from wearline.checks.sensors import SensorChecks
from wearline.checks.stack import Stack
from wearline.checks.wear import LEAST_EVIDENCE
from wearline.chunks import chunks
from wearline.errors import Refused
from wearline.limits import LEAST_SENSORS
from wearline.model.scaling import Scaler
from wearline.model.spec import ATTRIBUTES, Profile
from wearline.window import Window

BEARING_SHARE = 0.25  # of the oldest rows, or of all that the graph reads, from which old faults matter
SOUND_SHARE = 0.95  # of the evidence of its rows, under which a window is faulty
Z_SCORE = 10  # the largest that a normalised reading is taken to be
STACKED_ROWS = 4096  # at a time, which keeps the work in the processor's cache


class Cleaned(Struct, frozen=True):
    """A `window` for the graph, with NaN for what was left out. Scoring may add `notices`.

    `rows` counts the window's rows, each by the evidence that it has left. One that is whole and sound has
    them `scaled`, and one that needed a closer look has the `draft` that it was made from.

    A `cautious` window is never called healthy, and a `returning` one has only a few rows since a
    gap. A `faulty` one lacks much, or had its course put right. `rivals` are other ways to read its rows.
    """

    window: Window
    age: int | None
    notices: list[Notice]
    rows: float
    scaled: Floats | None = None
    draft: Draft | None = None
    cautious: bool = False
    returning: bool = False
    faulty: bool = False
    rivals: Sequence["Cleaned"] = ()


class Cleaner:
    def __init__(self, profile: Profile) -> None:
        self.profile, self.limits = profile, profile.course_limits
        self.scaler = Scaler(profile.layout, profile.setting_scale, profile.regimes)
        self.checks = SensorChecks(self.scaler, profile.limits, profile.bins.critical)
        self.sensor_names = [profile.layout.channels[i].name for i in self.scaler.sensors]
        self.setting_names = [profile.layout.channels[i].name for i in self.scaler.settings]
        self.measuring = ~profile.layout.sensors_of(*ATTRIBUTES)
        self.course = CourseChecks(profile, self.checks, self.sensor_names)
        self.screen = Screen(self.checks, self.course, np.ones(len(self.sensor_names), bool))
        self._screen_without = lru_cache(16)(self._make_screen)

    @np.errstate(all="ignore")  # sentinels overflow when scaled
    def clean(self, windows: Sequence[Window]) -> list[Cleaned | Refused]:
        parts = chunks(windows, lambda window: len(window.readings), STACKED_ROWS)
        return [result for part in parts for result in self._clean(part)]

    def _clean(self, windows: list[Window]) -> Iterator[Cleaned | Refused]:
        stack = Stack.of(windows)
        scaled, faulty, astray = self.screen.look(windows, stack)
        lacking: dict[int, Cleaned] = {}
        found: dict[int, Findings] = {}
        if faulty:
            lacking = dict(self._only_lacking({i: windows[i] for i in faulty}))
        if rest := faulty.difference(lacking):
            found = self._find_faults({i: windows[i] for i in rest})
        for i, window in enumerate(windows):
            own = scaled[:, stack.rows(i)]
            if i in lacking:
                yield lacking[i]
            elif i in found or i in astray:
                yield self._look_closer(window, found.get(i), own)
            else:
                yield Cleaned(window, window.age, [], stack.lengths[i], own)

    def _only_lacking(self, windows: dict[int, Window]) -> Iterator[tuple[int, Cleaned]]:
        """Those with nothing wrong but that some sensors have no readings, as where none is fitted."""
        alike = defaultdict[bytes, list[int]](list)
        for i, window in windows.items():
            missing = np.isnan(window.readings)
            if np.count_nonzero(missing) and missing.tobytes() == missing[0].tobytes() * len(missing):
                alike[missing[0, self.scaler.sensors].tobytes()].append(i)
        for absent, places in alike.items():
            if screen := self._screen_without(absent):
                own = [windows[i] for i in places]
                _, faulty, astray = screen.look(own, Stack.of(own))
                for at in set(range(len(own))) - faulty - astray:
                    window, count = own[at], len(own[at].readings)
                    said = [
                        notice(Fault.MISSING, self.sensor_names[i], count, count, 1) for i in screen.absent
                    ]
                    rows, thin = count * screen.evidence, screen.evidence < SOUND_SHARE
                    yield places[at], Cleaned(window, window.age, said, rows, faulty=thin)

    def _make_screen(self, absent: bytes) -> Screen | None:
        present = ~np.frombuffer(absent, bool)
        return Screen(self.checks, self.course, present) if any(absent) and self._enough(present) else None

    def _find_faults(self, windows: dict[int, Window]) -> dict[int, Findings]:
        stack = Stack.of(windows.values())
        found = self.checks.find_faults(list(windows.values()), stack)
        return {key: found[stack.rows(i)] for i, key in enumerate(windows)}

    def _look_closer(self, window: Window, found: Findings | None, scaled: Floats) -> Cleaned | Refused:
        try:
            draft = self._faultless(window, scaled) if found is None else self._draft(window, found)
            likeliest, *others = self.course.settle(draft, window.cycles is not None)
            return self._finish(window, likeliest, [self._finish(window, other, []) for other in others])
        except Refused as refusal:
            return refusal.about(window.options.asset_id)

    def _faultless(self, window: Window, scaled: Floats) -> Draft:
        cycles, sensors = window.numbers(), scaled[: len(self.sensor_names)].T.copy()
        inferred = np.zeros((len(cycles), len(self.setting_names)), bool)
        found = Findings(window.readings.copy(), inferred, sensors, np.zeros(sensors.shape, np.uint8))
        return Draft(found, np.arange(len(cycles)), cycles, window.age, int(cycles[-1]))

    def _draft(self, window: Window, found: Findings) -> Draft:
        """The rows that have something to say, as they were sent."""
        if self._normalised(window.readings, found.faults):
            advice = "Use them as they were measured, in the units that the model was trained on."
            raise _refused("window_normalised", f"The readings look normalised. {advice}")
        cycles, usable, coarse = window.numbers(), found.faults == Fault.NONE, found.faults == Fault.COARSE
        # Coarse readings are a last resort, which the checks of a window's course do not see.
        if last_resort := bool(np.count_nonzero(coarse) and not self._enough(usable.any(0))):
            usable |= coarse
            found.faults[coarse] = Fault.ROUGH
        # The oldest rows are what the newest are compared with, so the window starts at a sound one.
        usable[: (usable @ self.checks.wear.weight >= LEAST_EVIDENCE).argmax()] = False
        rows = np.arange(len(cycles))
        if window.cycles is None:
            # Unnumbered copies may never have been cycles. Counting them would make wear look slower.
            copies = (found.faults == Fault.REPEATED).any(1)
            draft = Draft(found, rows, cycles + copies.sum() - copies.cumsum(), window.age, int(cycles[-1]))
        else:
            draft = Draft(found, rows, cycles, window.age, int(cycles[-1]))
            stop = positions.body(cycles, positions.gaps(cycles, self.limits.usual_gap)).stop
            if stop < len(cycles) and not self._enough(usable[stop:].any(0)):
                draft.doubt(stop).cautious = True
        usable = usable[draft.order]
        telling = np.logical_or.reduce(usable, 1)
        self._require_enough(cycles[draft.order], usable, int(telling.argmax()), draft)
        draft.cautious |= last_resort
        return draft if np.count_nonzero(telling) == len(rows) else draft.keep(telling)

    def _finish(self, sent: Window, draft: Draft, rivals: list[Cleaned]) -> Cleaned:
        found, order, cycles = draft.found, draft.order, draft.cycles
        rows, faults, evidence, enough = found.rows[order], found.faults[order], float(len(order)), True
        if np.count_nonzero(faults):
            usable = USABLE.take(faults)
            rows[:, self.scaler.sensors] = np.where(usable, rows[:, self.scaler.sensors], np.nan)
            counts = np.add.reduce(usable)
            evidence, enough = float(counts @ self.checks.wear.weight), self._enough(counts > 0)

        after_gaps = positions.gaps(cycles, self.limits.usual_gap)
        at = int(after_gaps[-1]) if len(after_gaps) else 0
        if at and cycles[-1] - cycles[at] < self.limits.recent:
            absent = f"No readings for {cycles[at] - cycles[at - 1] - 1:,} cycles before row {{row}}"
            draft.warn("rows_absent", at, f"{absent}. The asset may have run or stood idle.")
        cycles = positions.closed(cycles, after_gaps, self.limits.longest_gap)
        if waiting := draft.now - draft.cycles[-1]:  # the newest rows were left out
            rows, cycles = np.vstack([rows, rows[:1] * np.nan]), np.append(cycles, cycles[-1] + waiting)

        window = Window(rows, cycles, draft.age if draft.use_age else None, sent.options)
        return Cleaned(
            window,
            draft.age,
            [],
            evidence,
            draft=draft,
            cautious=draft.cautious or not enough,
            returning=bool(at) and len(order) - at <= self.limits.stale,
            faulty=bool(draft.notices) or evidence < SOUND_SHARE * len(order),
            rivals=rivals,
        )

    def warnings(self, sent: Window, taken: Cleaned) -> list[Notice]:
        """They are worded only for the reading that is taken, which most rivals are not."""
        if (draft := taken.draft) is None:
            return taken.notices
        return self._fault_notices(sent, draft) + draft.notices + taken.notices

    def _fault_notices(self, sent: Window, draft: Draft) -> list[Notice]:
        """Only faults that bear on the answer: recent ones, and those that take much of a channel."""
        if not (np.count_nonzero(draft.found.faults) or np.count_nonzero(draft.found.inferred)):
            return []
        cycles = sent.numbers().copy()
        cycles[draft.order] = draft.cycles
        counted = (cycles >= draft.cycles[0]) & (cycles <= draft.now)
        recent = cycles > draft.now - self.limits.recent
        oldest = counted & (cycles < draft.cycles[0] + self.profile.baseline_rows)
        read = counted & (cycles > draft.now - self.profile.reach)
        stretches = np.array(
            [recent, *(rows / (BEARING_SHARE * np.count_nonzero(rows)) for rows in (oldest, read))]
        )
        return notices(draft.found, stretches, self.sensor_names, self.setting_names)

    def _normalised(self, readings: Floats, faults: Ints) -> bool:
        """Whether the readings are all as small as z-scores, though raw ones could not be."""
        if np.count_nonzero(np.abs(readings) > Z_SCORE) > 0.01 * readings.size:
            return False
        implausible = np.isin(faults, (Fault.IMPOSSIBLE, Fault.BROKEN, Fault.UNKNOWN_REGIME)).mean() > 0.5
        sent = np.nan_to_num(readings[:, self.scaler.sensors]).any(0)
        large = np.abs(self.scaler.mean).min(0) > 2 * Z_SCORE
        return bool((implausible and sent.any()) or (sent & large).sum() > 1)

    def _enough(self, sensors: Mask) -> bool:
        return bool(
            np.count_nonzero(sensors & self.measuring) / np.count_nonzero(self.measuring) >= LEAST_SENSORS
            and sensors @ self.checks.wear.weight >= LEAST_EVIDENCE
        )

    def _require_enough(self, cycles: Ints, usable: Mask, first: int, draft: Draft) -> None:
        """`first` is the oldest row with a usable reading."""
        old, new = cycles.searchsorted(
            [cycles[first] + self.profile.baseline_rows, cycles[-1] - self.limits.stale + 1]
        )
        from_the_start, faults = np.logical_or.reduce(usable[:old]), draft.found.faults[draft.order]
        if not self._enough(from_the_start):
            raise _refused(
                "too_little_data",
                f"Too little is left to predict from: readings are {commonest_cause(faults)}. Check that "
                "the columns are the model's channels, in the units that it was trained on.",
            )
        if not self._enough(from_the_start & np.logical_or.reduce(usable[new:])):
            raise _refused(
                "newest_rows_unusable",
                f"The newest rows are mostly {commonest_cause(faults[new:])}, so the asset's present state "
                "is unknown. Check its sensors and their connection.",
                int(new) + 1,
            )


def _refused(code: str, message: str, row: int | None = None) -> Refused:
    return Refused(code, message, field="window", row=row)
