// What the charts share: scales, axes, and drawing at the width that they are given.

import { html, svg } from "./dom.js";
import { instant, integer, tickDate, units } from "./words.js";

/** Maps [from, to] onto pixels [start, end]. A domain of one value maps to the middle. */
export function scale([from, to], [start, end]) {
  return (value) => start + (end - start) * (to === from ? 0.5 : (value - from) / (to - from));
}

/** At most about `most` round values from `from` to `to`, at least `finest` apart. */
export function ticks([from, to], most, finest = 0) {
  const rough = Math.max((to - from) / most, finest);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, index) => (first + index) * step);
}

export const label = (text, x, y, anchor) => svg("text", { x, y, "text-anchor": anchor }, text);

export function valueAxis(values, y, [left, right], format) {
  return values.map((value) => [
    svg("line", { class: value === 0 ? "zero" : "grid", x1: left, x2: right, y1: y(value), y2: y(value) }),
    label(format(value), left - 8, y(value), "end"),
  ]);
}

/** `span` is in cycles, or for a fleet with dates in milliseconds. */
export function positionAxis(span, x, [left, right], top, model) {
  if (!model.period_seconds) {
    return ticks(span, Math.max(5, (right - left) / 70), 1).map((cycle) =>
      label(integer(cycle), x(cycle), top + 14, "middle"),
    );
  }
  const gaps = Math.floor((right - left) / 140) || 1;
  const count = Math.min(gaps, Math.round((span[1] - span[0]) / (1000 * model.period_seconds)));
  const anchors = { 0: "start", [count]: count ? "end" : "middle" };
  return Array.from({ length: count + 1 }, (_, index) => {
    const at = span[0] + ((span[1] - span[0]) * index) / (count || 1);
    return label(tickDate(at, model), x(at), top + 14, anchors[index] ?? "middle");
  });
}

/** The axis of an asset's cycles. With dates they are counted back from the newest point of its trend. */
export function cycleAxis({ trend }, model, span, x, across, top) {
  const { cycle, time } = trend.at(-1);
  if (!time) return positionAxis(span, x, across, top, {});
  const times = span.map((each) => instant(time) - 1000 * model.period_seconds * (cycle - each));
  return positionAxis(times, scale(times, across), across, top, model);
}

export function cycleAxisName({ cycle, trend }, model) {
  if (trend.at(-1).time) return "By date";
  return cycle === null
    ? `Counted in ${units(model)}, from 1 at the first reading`
    : `Age in ${units(model)}`;
}

/** A chart that is drawn again when its width changes, so that its text keeps its size. */
export function chart(description, height, draw) {
  const picture = svg("svg", { height, role: "img", "aria-label": description });
  const frame = html("div", { class: "chart" }, picture);
  const observer = new ResizeObserver(([{ contentRect }]) => {
    if (!frame.isConnected) observer.disconnect();
    else if (contentRect.width) picture.replaceChildren(svg("g", {}, draw(contentRect.width)));
  });
  observer.observe(frame);
  return frame;
}
