"""Making one life of a window's rows: settling their positions, their order, and each sensor's level."""

from dataclasses import replace

import numpy as np

from wearline.arrays import Floats, Ints
from wearline.checks import positions
from wearline.checks.agreement import FEWEST_TO_COMPARE
from wearline.checks.draft import Draft
from wearline.checks.faults import Fault
from wearline.checks.order import WearCourse, disorder
from wearline.checks.sensors import SensorChecks
from wearline.checks.shifts import Scores, Shifts, find_step
from wearline.checks.wear import wear_at
from wearline.limits import MOST_STRAYS
from wearline.model.spec import Profile

SUSPECT_FALL = 0.75  # of its limit
ORDER = "Put the rows oldest first, or give each its cycle number."
FELL = "Wear falls at row {row}, as after an overhaul or when sensors are replaced."
KEPT = "It has moved away from what the other sensors imply. It was kept, since they show wear too."
LEADING = 1 / 3  # of the weight in the wear index
MOST_ROUNDS = 12  # of finding one thing wrong with a window, putting it right, and looking again


class CourseChecks:
    def __init__(self, profile: Profile, checks: SensorChecks, names: list[str]) -> None:
        self.profile, self.limits, self.names = profile, profile.course_limits, names
        self.scaler, self.wear, self.noise = checks.scaler, checks.wear, np.array(profile.noise)
        self.shifts = Shifts(self.limits.shifts, profile.baseline_rows, self.noise, self.wear.slope)
        self.smooth = profile.layout.sensors_of("smooth")
        self.suspect_falls = [(rows, SUSPECT_FALL * limit) for rows, limit in profile.limits.recovery]
        self.critical_wear = float(wear_at(np.array(profile.bins.critical), profile.bins.healthy))

    def settle(self, draft: Draft, numbered: bool) -> list[Draft]:
        """The likeliest way of reading the window, then any other that must be heard if it is more urgent."""
        first, *others = drafts = self._place(draft)
        course, rivals = WearCourse(self.wear, first.scaled), []
        if not numbered and course.restless(self.noise, self.profile.baseline_rows):
            rivals, course = self._unshuffle(first, course), WearCourse(self.wear, first.scaled)
        course, scores = self._straighten(first, course, numbered, drafts)
        for other in others:
            self._straighten(other, WearCourse(self.wear, other.scaled), numbered, drafts)
        return (
            drafts + rivals + self._without_suspect(first, scores) + self._after_suspect_fall(first, course)
        )

    def _straighten(
        self, draft: Draft, course: WearCourse, numbered: bool, drafts: list[Draft]
    ) -> tuple[WearCourse, Scores]:
        """Put right one thing after another. Returns the course and the shifts that are left."""
        for _ in range(MOST_ROUNDS):
            if not self._follow_fall(draft, course, numbered, drafts):
                scores = self.shifts.of_one(course.scaled)
                if not self._follow_shift(draft, scores, numbered, drafts):
                    return course, scores
            course = WearCourse(self.wear, draft.scaled)
        return course, self.shifts.of_one(course.scaled)

    def _after_suspect_fall(self, draft: Draft, course: WearCourse) -> list[Draft]:
        """A fall that is short of its limit may still make the wear since then look like nothing new."""
        at = course.fall(self.suspect_falls)
        return [] if at is None else [self._start_at(draft.copy(), at)]

    def _without_suspect(self, draft: Draft, scores: Scores) -> list[Draft]:
        """A drift toward health that is short of its limit may still be all that hides wear."""
        if (doubt := scores.doubts.max()) <= 1:
            return []
        rival, kind = draft.copy(), self.shifts.lasting
        if not self._undo_step(rival, [kind], float(scores.shares[kind].max())):
            rival.found.mark_broken(scores.doubts == doubt, Fault.DRIFTING)
        return [rival]

    def _place(self, draft: Draft) -> list[Draft]:
        """A few rows after a gap are fresh ones after an outage, or old ones with a mistyped position."""
        body = positions.body(draft.cycles, positions.gaps(draft.cycles, self.limits.usual_gap))
        if body.stop == len(draft.order):
            return [draft.keep(slice(body.start, None)) if body.start else draft]
        wear = self.wear.measure(draft.scaled)[0]
        before, after = wear[: body.stop][-self.limits.stale :], wear[body.stop :]
        error = np.sqrt(self.wear.variance(self.noise) * (1 / len(before) + 1 / len(after)))
        absent = draft.cycles[body.stop] - draft.cycles[body.stop - 1] - 1
        mistyped = absent > self.profile.bins.healthy
        drafts = [draft, draft.copy().doubt(body.stop)]
        for each in drafts:
            each.keep(slice(body.start, None))
        return drafts[::-1] if mistyped or before.mean() - after.mean() > 2 * error else drafts

    def shuffled(self, course: WearCourse, regime: Ints) -> tuple[bool, bool]:
        """Whether a restless window is surely shuffled, and whether it is long enough that it may be."""
        if len(regime) <= self.profile.baseline_rows:
            return course.unison(self.noise) > self.limits.unison, False
        unison, scatter = disorder(course, regime, self.noise)
        return unison > self.limits.unison, scatter > self.limits.scatter

    def _unshuffle(self, draft: Draft, course: WearCourse) -> list[Draft]:
        surely, perhaps = self.shuffled(course, self.scaler.regime_of(draft.found.rows[draft.order]))
        cause = "Wear jumps about from row to row"
        if surely:
            draft.order[course.rows] = draft.order[course.rows[course.wear.argsort(kind="stable")]]
            draft.cautious = True
            draft.warn("rows_out_of_order", None, f"{cause}, so the least worn were taken as oldest. {ORDER}")
        elif perhaps:
            message = f"{cause}, as it would if a worn asset's rows were shuffled. {ORDER}"
            return [replace(draft.copy(), cautious=True).warn("rows_out_of_order", None, message)]
        return []

    def _follow_fall(self, draft: Draft, course: WearCourse, numbered: bool, drafts: list[Draft]) -> bool:
        if (at := course.fall(limits := self.profile.limits.recovery)) is None:
            return False
        if self._runs_in(draft, at, numbered):
            draft.keep(slice(at, None))
        elif not numbered and WearCourse(self.wear, course.scaled[::-1]).fall(limits) is None:
            draft.order, draft.cycles = (
                draft.order[::-1],
                draft.cycles[0] + draft.cycles[-1] - draft.cycles[::-1],
            )
            message = "Wear falls from row {row} to the last, so the rows were scored as if newest first."
            draft.warn("rows_out_of_order", -1, f"{message} {ORDER}")
        else:
            if len(draft.order) - at <= MOST_STRAYS:
                before = draft.copy().warn("wear_fell", at, f"{FELL} Too few rows follow to rely on that.")
                drafts.append(before.keep(slice(at)))
            # An asset that was critical, and only reads better, has failed by the time that this ends.
            draft.cautious |= bool(draft.now - draft.cycles[at] <= self.profile.bins.critical)
            self._start_at(draft, at)
        return True

    def _start_at(self, draft: Draft, at: int) -> Draft:
        draft.notices, draft.use_age = [n for n in draft.notices if n.code != "wear_fell"], False
        if draft.now - draft.cycles[at] < self.profile.reach:
            draft.warn("wear_fell", at, f"{FELL} The rows before it, and the age, were not used.")
        return draft.keep(slice(at, None))

    def _runs_in(self, draft: Draft, at: int, numbered: bool) -> bool:
        """Whether a fall before this row is early enough, and from little enough wear, to be settling in."""
        baseline = self.profile.baseline_rows
        if at > baseline // 2 or draft.order[at] > 2 * baseline:
            return False
        if numbered and draft.age is not None and draft.cycles[0] <= baseline:
            return True
        first, last = self.wear.implied(draft.scaled[:at]), self._newest_wear(draft)
        # A short run of unnumbered rows in which most sensors fall may be a worn asset's, newest first.
        settled = numbered or len(draft.order) >= 2 * baseline or not self.wear.most(first - last, 0.05)
        return settled and not self.wear.most(first, self.critical_wear)

    def _follow_shift(self, draft: Draft, found: Scores, numbered: bool, drafts: list[Draft]) -> bool:
        scores, shares, _ = found
        if shares.max() <= 1:
            return False
        # Of two sensors that contradict each other equally, the one that reads healthier is doubted.
        ranking = shares * np.where(scores < 0, 1.02, 1)
        # Among few sensors, one that reads healthy cannot be told from two that read worn. With most of
        # a life in the window, a constant bias does no harm.
        whole = draft.age is not None and draft.age < 2 * (draft.now - draft.cycles[0] + 1)
        for kind in ("run_in", "drift", *(() if whole and len(self.names) < FEWEST_TO_COMPARE else ["bias"])):
            own = [i for i, shift in enumerate(self.limits.shifts) if shift.kind == kind]
            if not own or shares[own].max() <= 1:
                continue
            sensor = int(ranking[own].max(0).argmax())
            if kind == "run_in":
                at = min(self.profile.baseline_rows, len(draft.order)) // 2
                if not self._runs_in(draft, at, numbered):
                    continue
                draft.keep(slice(at, None))
            elif kind == "bias" or not self._undo_step(draft, own, float(shares[own].max())):
                # One sensor alone may be showing a way of failing that training never saw.
                draft.cautious |= bool(self._newest_wear(draft)[sensor] >= self.critical_wear)
                fault = Fault.BROKEN if kind == "bias" else Fault.DRIFTING
                which = np.arange(len(self.names)) == sensor
                if self._leads_wear(draft, sensor):
                    drafts.append(without := draft.copy())
                    without.found.mark_broken(which, fault)
                    draft.warn("sensor_drifting", None, KEPT, self.names[sensor]).cautious = True
                    return False
                draft.found.mark_broken(which, fault)
            return True
        return False

    def _leads_wear(self, draft: Draft, sensor: int) -> bool:
        """Whether the sensor tells much of what is known of wear, and both it and the rest show some."""
        recent = draft.scaled[-max(self.limits.stale, self.profile.baseline_rows // 2) :]
        others = self.wear.measure(np.where(np.arange(len(self.names)) == sensor, np.nan, recent))[0]
        shown = min(self._newest_wear(draft)[sensor], others.mean())
        return bool(self.wear.weight[sensor] > LEADING and shown > self.critical_wear / 2)

    def _newest_wear(self, draft: Draft) -> Floats:
        return self.wear.implied(draft.scaled[-self.limits.stale :])

    def _undo_step(self, draft: Draft, kinds: list[int], share: float) -> bool:
        """Take out the clearest step, if the sensors then agree better."""
        scaled = draft.scaled
        at, sizes = find_step(np.where(self.smooth, scaled, np.nan), self.noise)
        scaled[at:] -= sizes
        if self.shifts.of_one(scaled).shares[kinds].max() > 0.9 * share:
            return False
        rises, newest = sizes / self.wear.slope, self._newest_wear(draft)
        alarming = (rises > 0) & (newest > (1 + self.critical_wear) / 2)
        if self.wear.most(rises, 0) and at in positions.gaps(draft.cycles, self.limits.usual_gap):
            return False  # the wear of an outage
        if self.wear.most(rises, 0) and not (newest <= self.critical_wear).any():
            return False  # sudden damage
        draft.cautious |= bool(alarming.any() or (rises[self.wear.telling] > 0).all())
        found, rows = draft.found, draft.order[at:]
        levelled = self.scaler.shifted(found.rows[rows], -sizes)
        steps = (found.rows[rows] - levelled)[:, self.scaler.sensors]
        found.scaled[rows], found.rows[rows] = scaled[at:], levelled
        if draft.cycles[-1] - draft.cycles[at] < self.profile.reach:
            for sensor in np.flatnonzero(sizes):
                message = (
                    f"Jumps by {np.nanmean(steps[:, sensor]):+.3g} at row {{row}}, as a sensor does that is "
                )
                message += "replaced or recalibrated. The jump was taken out."
                draft.warn("sensor_stepped", at, message, self.names[sensor])
        return True
