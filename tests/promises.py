"""What any model has to do with bad data."""

import numpy as np

from wearline.window import Options, Window
from wearline_train.evaluate.faults import cases_in, fault_table


def hold_promises(predictor, assets):
    """Returns the table of faults, by name."""
    bins, dated = predictor.spec.bins, predictor.spec.layout.period_seconds
    critical, healthy = (cases_in(state, assets, bins) for state in ("critical", "healthy"))
    results = {result.name: result for result in fault_table(predictor, critical, healthy)}
    assert {name: r.called["healthy"] for name, r in results.items() if r.called["healthy"]} == {}
    # A few rows are no fault, and cannot say as much as a whole history.
    assert {name: r.safe for name, r in results.items() if r.safe < 0.93 and "cut to" not in name} == {}
    assert {name: r.false_alarms for name, r in results.items() if (r.false_alarms or 0) > 0.02} == {}
    assert all(r.called["critical"] >= 0.85 * r.windows for name, r in results.items() if "outage" in name)

    def answers(cases):
        ages = [None if dated else int(case.cycles[-1]) for case in cases]
        windows = [Window(c.readings, c.cycles, age, Options()) for c, age in zip(cases, ages, strict=True)]
        return predictor.score(windows)

    young = [a.until(row) for a in assets for row in (0, 4, 11, 18) if a.rul[row] > bins.healthy]
    assert np.mean([answer.state != "healthy" for answer in answers(young)]) <= 0.1
    assert np.mean([bool(answer.warnings) for answer in answers(critical + healthy)]) <= 0.05
    return results
