"""The report's charts, as SVG."""

import io

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from wearline.model.spec import STATES, Profile, RulBins
from wearline_train.evaluate.out_of_fold import OutOfFold, Track

INK, BLUE, AMBER, RED, GREY = "#1d2733", "#23609e", "#a86400", "#b3261e", "#8793a0"
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "wearline",
    "font.size": 11,
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


def draw_all(
    out_of_fold: OutOfFold, tested: Track | None, warnings: list[int], spec: Profile
) -> dict[str, str]:
    """`tested` is from assets that no member trained on, if there are any."""
    bins, units = spec.bins, f"{spec.rul_unit}s"
    with mpl.rc_context(STYLE):  # type: ignore[arg-type]
        charts = {
            "scatter": _scatter(out_of_fold.scatter, bins, units),
            "confusion": _confusion(out_of_fold.whole.confusion),
            "reliability": _reliability(out_of_fold),
            "coverage": _coverage(out_of_fold, units),
            **{f"life {n}": _life(track, bins, units) for n, track in enumerate(out_of_fold.lives)},
        }
        if warnings:
            charts["warning"] = _warning_times(warnings, bins, units)
        if tested:
            charts["tested"] = _scatter(tested, bins, units)
        return {name: _svg(figure) for name, figure in charts.items()}


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return text.getvalue()[text.getvalue().index("<svg") :]


def _single(across: str, up: str, height: float = 3.4) -> tuple[Figure, Axes]:
    """Four inches are 288 points, so text keeps its size on a phone of 320 pixels."""
    figure = Figure((4, height), layout="constrained")
    return figure, figure.add_subplot(xlabel=across, ylabel=up)


def _warning_times(warnings: list[int], bins: RulBins, units: str) -> Figure:
    figure, axes = _single(f"Notice, in {units}", "Failures", 2.8)
    axes.hist(warnings, 30, color=BLUE)
    axes.axvline(bins.critical, color=RED, linestyle="--", label="Critical threshold")
    axes.set_xlim(left=0)
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.legend(loc="outside upper right")
    return figure


def _scatter(track: Track, bins: RulBins, units: str) -> Figure:
    figure, axes = _single(f"True RUL, in {units}", "Predicted RUL")
    right = 1.6 * bins.healthy
    axes.scatter(track.rul, track.estimate, 7, BLUE, alpha=0.4, linewidths=0)
    axes.plot(
        [0, bins.healthy, right],
        [0, bins.healthy, bins.healthy],
        color=INK,
        linewidth=1,
        label="Exact",
    )
    axes.set_xlim(0, right)
    axes.legend(loc="lower right")
    return figure


def _life(track: Track, bins: RulBins, units: str) -> Figure:
    figure, axes = _single(f"{units.capitalize()} before failure", "RUL", 2.4)
    axes.fill_between(track.rul, track.low, np.minimum(track.high, bins.healthy), color=BLUE, alpha=0.2, lw=0)
    axes.plot(track.rul, track.estimate, color=BLUE)
    axes.plot(track.rul, np.minimum(track.rul, bins.healthy), color=INK, linewidth=0.8)
    axes.axhline(bins.critical, color=RED, linestyle="--", linewidth=0.8)
    axes.invert_xaxis()
    return figure


def _confusion(counts: list[list[int]]) -> Figure:
    figure, axes = _single("Called", "True state")
    shares = np.array(counts) / np.maximum(np.sum(counts, 1, keepdims=True), 1)
    axes.pcolormesh(range(3), range(3), shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), part in np.ndenumerate(shares):
        colour = "white" if part > 0.5 else INK
        axes.text(column, row, f"{part:.1%}\n{counts[row][column]:,}", ha="center", va="center", color=colour)
    axes.set_xticks(range(3), STATES)
    axes.set_yticks(range(3), STATES)
    axes.invert_yaxis()
    return figure


def _reliability(out_of_fold: OutOfFold) -> Figure:
    figure, axes = _single("Stated chance of the top state", "Share that was right")
    axes.plot([1 / 3, 1], [1 / 3, 1], color=GREY, linewidth=1, label="Exact")
    for bins, style, colour, label in (
        (out_of_fold.raw_reliability, "s--", AMBER, "Before correction"),
        (out_of_fold.whole.reliability, "o-", BLUE, "As served"),
    ):
        # A bin of a handful of windows is noise.
        points = np.array([(stated, right) for stated, right, count in bins if count >= 30]).reshape(-1, 2)
        if len(points):
            axes.plot(*points.T, style, color=colour, label=label)
    axes.legend(loc="lower right")
    return figure


def _coverage(out_of_fold: OutOfFold, units: str) -> Figure:
    figure, axes = _single(f"Window, in {units}", "Coverage of the 90% band")
    lengths = {str(cycles): f for cycles, f in out_of_fold.by_length.items()} | {"whole": out_of_fold.whole}
    for state, (style, colour) in enumerate((("o-", BLUE), ("s-", AMBER), ("^-", RED))):
        shares = np.array([f.coverage_by_state[state] for f in lengths.values()], float)
        axes.plot(list(lengths), shares, style, color=colour, label=STATES[state])
    axes.axhline(0.9, color=GREY, linewidth=1)
    axes.set_ylim(min(0.6, axes.get_ylim()[0]), 1.01)
    figure.legend(loc="outside upper center", ncols=3, columnspacing=0.8, handlelength=1.2)
    return figure
