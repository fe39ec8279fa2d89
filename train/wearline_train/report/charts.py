"""The report's charts, as SVG."""

import io
from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wearline.model.spec import STATES, RulBins
from wearline_train.evaluate.maintenance import NEVER
from wearline_train.evaluate.out_of_fold import OutOfFold, Track

INK, BLUE, AMBER, RED, GREY = "#1d2733", "#23609e", "#a86400", "#b3261e", "#8793a0"
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "wearline",
    "font.size": 10,
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


def draw_all(out_of_fold: OutOfFold, tested: Track | None, bins: RulBins) -> dict[str, str]:
    """`tested` is from assets that no member trained on, if there are any."""
    with mpl.rc_context(STYLE):  # type: ignore[arg-type]
        charts = {
            "warning": _warning_times(out_of_fold, bins),
            "scatter": _scatter(out_of_fold.scatter, bins),
            "lives": _lives(out_of_fold.lives, bins),
            "confusion": _confusion(out_of_fold.whole.confusion),
            "reliability": _reliability(out_of_fold),
            "coverage": _coverage(out_of_fold),
        }
        if tested:
            charts["tested"] = _scatter(tested, bins)
        return {name: _svg(figure) for name, figure in charts.items()}


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return text.getvalue()[text.getvalue().index("<svg") :]


def _single(across: str, up: str, size: tuple[float, float] = (4.8, 3.8)) -> tuple[Figure, Axes]:
    figure = Figure(size, layout="constrained")
    return figure, figure.add_subplot(xlabel=across, ylabel=up)


def _warning_times(out_of_fold: OutOfFold, bins: RulBins) -> Figure:
    figure, axes = _single("Cycles left at the first critical call", "Assets", (9.6, 2.6))
    axes.hist([r.first_critical for r in out_of_fold.records if r.first_critical != NEVER], 60, color=BLUE)
    axes.axvline(bins.critical, color=RED, linestyle="--", label="Critical threshold")
    axes.set_xlim(left=0)
    axes.legend()
    return figure


def _scatter(track: Track, bins: RulBins) -> Figure:
    figure, axes = _single("True RUL", "Predicted RUL")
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


def _lives(tracks: Sequence[Track], bins: RulBins) -> Figure:
    figure = Figure((9.6, 5), layout="constrained")
    for place, track in enumerate(tracks, 1):
        axes = figure.add_subplot(2, 3, place)
        high = np.minimum(track.high, bins.healthy)
        axes.fill_between(track.rul, track.low, high, color=BLUE, alpha=0.2, linewidth=0, label="90% band")
        axes.plot(track.rul, track.estimate, color=BLUE, label="Predicted")
        axes.plot(
            track.rul, np.minimum(track.rul, bins.healthy), color=INK, linewidth=0.8, label="True, capped"
        )
        axes.axhline(bins.critical, color=RED, linestyle="--", linewidth=0.8, label="Critical threshold")
        axes.invert_xaxis()
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    figure.supxlabel("Cycles before failure", fontsize=10)
    figure.supylabel("RUL", fontsize=10)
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
    figure, axes = _single("Stated probability of the top state", "Share that was right")
    axes.plot([1 / 3, 1], [1 / 3, 1], color=GREY, linewidth=1)
    for bins, style, colour, label in (
        (out_of_fold.raw_reliability, "s--", AMBER, "Before correction"),
        (out_of_fold.whole.reliability, "o-", BLUE, "As served"),
    ):
        # A bin of a handful of windows is noise.
        points = np.array([(stated, right) for stated, right, count in bins if count >= 30]).reshape(-1, 2)
        axes.plot(*points.T, style, color=colour, label=label)
    axes.legend(loc="lower right")
    return figure


def _coverage(out_of_fold: OutOfFold) -> Figure:
    figure, axes = _single("Cycles in the window (no age unless whole)", "Coverage of the 90% band")
    lengths = {str(cycles): f for cycles, f in out_of_fold.by_length.items()} | {"whole": out_of_fold.whole}
    for state, (style, colour) in enumerate((("o-", BLUE), ("s-", AMBER), ("^-", RED))):
        shares = np.array([f.coverage_by_state[state] for f in lengths.values()], float)
        axes.plot(list(lengths), shares, style, color=colour, label=STATES[state])
    axes.axhline(0.9, color=GREY, linewidth=1)
    axes.set_ylim(min(0.6, axes.get_ylim()[0]), 1.01)
    axes.legend(loc="lower center", ncols=3)
    return figure
