// An asset's RUL and band over its life, above a lane for each state.

import { html, svg } from "./dom.js";
import { chart, cycleAxis, cycleAxisName, label, scale, ticks, valueAxis } from "./plot.js";
import { badge, PREDICTED, STATES } from "./states.js";
import { bandEnds, integer, percent, place, remaining, units, when } from "./words.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [70, 14, 10, 220];
const [LANES_TOP, LANE] = [240, 18];
const LANES = [...PREDICTED].reverse();
const LANES_BOTTOM = LANES_TOP + LANES.length * LANE;

export function lifeChart(asset, model) {
  const { trend } = asset;
  const { critical, healthy } = model.thresholds;
  const span = [trend[0].cycle, trend.at(-1).cycle];
  const y = scale([0, healthy], [BOTTOM, TOP]);
  let x;

  const rule = svg("line", { class: "cursor", y1: TOP, y2: LANES_BOTTOM });
  const dot = svg("circle", { class: "cursor", r: 4.5 });
  const readout = html("p", { class: "readout" });
  // An unseen slider gives the keyboard and screen readers what the pointer has.
  const slider = html("input", {
    type: "range",
    class: "unseen",
    "aria-label": "Point in the history",
    max: trend.length - 1,
  });
  slider.value = trend.length - 1;

  function point(index = slider.valueAsNumber) {
    const { cycle, time, state, rul, rul_band: band } = trend[index];
    const text = `${time ? when(time, model) : `At ${integer(cycle)}`}: RUL ${remaining(trend[index], model)}, band ${bandEnds(band)}`;
    slider.value = index;
    slider.setAttribute("aria-valuetext", `${text}, ${state}`);
    readout.replaceChildren(text, badge(state));
    for (const end of ["x1", "x2"]) rule.setAttribute(end, x(cycle));
    dot.setAttribute("cx", x(cycle));
    dot.setAttribute("cy", y(rul));
  }

  const frame = chart(describe(trend, model), LANES_BOTTOM + 24, (width) => {
    const across = [LEFT, width - RIGHT];
    x = scale(span, across);
    point();
    return [
      valueAxis(ticks([0, 0.92 * healthy], 6, 1), y, across, integer),
      valueAxis([healthy], y, across, (value) => `${integer(value)}+`),
      svg("rect", {
        class: "zone",
        x: LEFT,
        width: across[1] - LEFT,
        y: y(critical),
        height: BOTTOM - y(critical),
      }),
      label(`Critical: ${integer(critical)} or fewer`, LEFT + 8, BOTTOM - 12, "start"),
      LANES.map((state) => [
        lane("empty", state, ...across),
        label(STATES[state].name, LEFT - 8, laneMiddle(state), "end"),
      ]),
      unbroken(trend).map((run) => [curve(run, x, y, healthy), stateBars(run, x)]),
      cycleAxis(asset, model, span, x, across, LANES_BOTTOM),
      rule,
      dot,
    ];
  });
  frame.append(slider);
  slider.addEventListener("input", () => point());
  for (const type of ["pointerdown", "pointermove"]) {
    frame.addEventListener(type, ({ clientX }) => {
      const distances = trend.map(({ cycle }) =>
        Math.abs(frame.getBoundingClientRect().left + x(cycle) - clientX),
      );
      point(distances.indexOf(Math.min(...distances)));
    });
  }

  const caption = `RUL in ${units(model)} with its ${percent(asset.rul_band.confidence)} band, each point from the readings known by then.`;
  return html(
    "section",
    { class: "life" },
    html("h3", {}, "Remaining life and state over time"),
    html(
      "p",
      {},
      html("strong", {}, stateSince(trend, model)),
      " ",
      html("span", { class: "quiet" }, caption),
    ),
    html(
      "div",
      { class: "panel" },
      readout,
      frame,
      html("p", { class: "axis-name" }, cycleAxisName(asset, model)),
    ),
  );
}

const describe = (trend, model) =>
  `RUL went from ${remaining(trend[0], model)} to ${remaining(trend.at(-1), model)} ${units(model)}.`;

/** The service gives the very row at which an asset turned critical. Other turns lie between points. */
function stateSince(trend, model) {
  const { state } = trend.at(-1);
  const first = trend.findLastIndex((point) => point.state !== state) + 1;
  const since = place(trend[first].time ?? trend[first].cycle, model);
  if (!first) return `${STATES[state].name} since its first reading, ${since}.`;
  return `${STATES[state].name} since ${state === "critical" ? "" : "about "}${since}.`;
}

/** Splits the trend where readings are missing or were refused, so that no line is drawn across. */
function unbroken(trend) {
  const steps = trend.slice(1).map(({ cycle }, index) => cycle - trend[index].cycle);
  const usual = [...steps].sort((a, b) => a - b)[steps.length >> 1];
  return split(trend, (point, previous) => point.cycle - previous.cycle > 4 * usual);
}

function split(points, breaks) {
  const runs = [];
  points.forEach((point, index) =>
    index && !breaks(point, points[index - 1]) ? runs.at(-1).push(point) : runs.push([point]),
  );
  return runs;
}

function curve(run, x, y, healthy) {
  const along = (value) => run.map((point) => `${x(point.cycle)},${y(value(point))}`);
  const outline = [
    ...along((point) => point.rul_band.high ?? healthy),
    ...along((point) => point.rul_band.low).reverse(),
  ];
  const line = along((point) => point.rul);
  return [
    svg("polygon", { class: "band", points: outline.join(" ") }),
    // The first point is doubled so that a run of one shows as a dot.
    svg("polyline", { class: "rul", points: [line[0], ...line].join(" ") }),
  ];
}

/** A state holds until the next point. */
function stateBars(run, x) {
  const spells = split(run, (point, previous) => point.state !== previous.state);
  return spells.map(([{ state, cycle }], index) =>
    lane(state, state, x(cycle), x((spells[index + 1]?.[0] ?? run.at(-1)).cycle)),
  );
}

const laneMiddle = (state) => LANES_TOP + LANE * (LANES.indexOf(state) + 0.5);

const lane = (kind, state, from, to) =>
  svg("rect", {
    class: `lane ${kind}`,
    x: from - 1,
    width: to - from + 2,
    y: laneMiddle(state) - 6,
    height: 12,
    rx: 1,
  });
