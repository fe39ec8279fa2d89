// What the charts share: scales, axes, and drawing at the width that they are given.

import { html, svg } from "./dom.js";
import { integer, units } from "./words.js";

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

export function cycleAxis(span, x, [left, right], top) {
  return ticks(span, Math.max(5, (right - left) / 70), 1).map((cycle) =>
    label(integer(cycle), x(cycle), top + 14, "middle"),
  );
}

export const cycleAxisName = ({ cycle }, model) =>
  cycle === null ? `Counted in ${units(model)}, from 1 at the first reading` : `Age in ${units(model)}`;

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
