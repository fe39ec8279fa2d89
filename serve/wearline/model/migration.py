"""Reading the spec of an earlier format."""

from typing import Any


def from_format_1(spec: dict[str, Any]) -> dict[str, Any]:
    """Format 1 learnt no limits for a window's course, so it gets those that its release had built in.

    It checks for no drift, run-in or coarse readings. Its graph was never trained on gaps, so long ones are
    closed.
    """
    limits, rows = spec["limits"], spec["baseline_rows"]
    sensors, stale = len(limits["mean"]), max(3, rows // 14)
    bias = {"kind": "bias", "rows": rows // 2, "fewest_sensors": 5, "noise": 1, "limit": [6] * sensors}
    return spec | {
        "limits": limits | {"coarse": [0] * sensors},
        "course_limits": {
            "stale": stale,
            "recent": rows,
            "usual_gap": stale,
            "longest_gap": stale,
            "unison": 4.5,
            "scatter": 4.5,
            "shifts": [bias | {"mean": limits["mean"], "covariance": limits["covariance"]}],
        },
        "caution": {
            "critical_threshold": 0.5,
            "age_doubt": 0.4,
            "tolerances": [(n, 4e-5 * n, max(4e-5 * n, 0.003)) for n in (1, rows)],
        },
    }
