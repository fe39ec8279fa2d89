// A stored asset's lives, alerts and events: on one axis, and in words.

import { html, svg } from "./dom.js";
import { chart, label, positionAxis, scale } from "./plot.js";
import { instant, place, when } from "./words.js";

const KINDS = { overhaul: "Overhaul", failure: "Failure", sensor_replaced: "Sensor replaced" };
const ENDINGS = {
  overhaul: "until the overhaul",
  failure: "until the failure",
  cleared: "and it ended by itself",
  retired: "until the asset was retired",
};
const MARKS = {
  overhaul: "m0-6l6 6-6 6-6-6z",
  failure: "m-5-5l10 10m0-10l-10 10",
  sensor_replaced: "m-4-4h8v8h-8z",
};
const [LEFT, RIGHT, LANE] = [70, 14, 24];
const LANES = ["Lives", "Alerts", "Events"];

const number = (at) => (typeof at === "string" ? instant(at) : at);
const middle = (lane) => LANE * (LANES.indexOf(lane) + 0.5);

export function timelineChart({ timeline: { lives, alerts }, events }, model) {
  const ends = [...lives, ...alerts].flatMap(({ start, end }) => [start, end]);
  const places = [...ends, ...events.map((event) => event.time ?? event.cycle)].filter((at) => at !== null);
  if (!places.length) return null;
  const span = [Math.min(...places.map(number)), Math.max(...places.map(number))];
  const description = `Lives: ${lives.length}. Alerts: ${alerts.length}. Events: ${events.length}.`;
  return chart(description, LANES.length * LANE + 24, (width) => {
    const across = [LEFT, width - RIGHT];
    const x = scale(span, across);
    const bar = (kind, lane, { start, end }) => {
      if (start === null && end === null) return null;
      const [from, to] = [x(number(start ?? end)), x(number(end ?? start))];
      const shape = {
        x: from + 1,
        width: Math.max(3, to - from - 2),
        y: middle(lane) - 6,
        height: 12,
        rx: 2,
      };
      return svg("rect", { class: kind, ...shape });
    };
    return [
      LANES.map((lane) => [
        label(lane, LEFT - 8, middle(lane), "end"),
        svg("line", { class: "grid", x1: across[0], x2: across[1], y1: middle(lane), y2: middle(lane) }),
      ]),
      lives.map((life) => bar("span", "Lives", life)),
      alerts.map((alert) => bar("spell", "Alerts", alert)),
      events.map(({ kind, time, cycle }) =>
        svg("path", {
          class: `event ${kind}`,
          d: `M${x(number(time ?? cycle))} ${middle("Events")}${MARKS[kind]}`,
        }),
      ),
      positionAxis(span, x, across, LANES.length * LANE, model),
    ];
  });
}

/** The newest first. `undo` is given the event whose button is pressed. */
export function timelineList({ timeline: { alerts }, events }, model, undo) {
  const eventEntry = (event) => {
    const at = event.time ?? event.cycle;
    const words = `${KINDS[event.kind]}${event.channel ? ` (${event.channel})` : ""}, ${place(at, model)}`;
    const button = html("button", { "aria-label": `Undo: ${words}` }, "Undo");
    button.addEventListener("click", () => undo(event));
    return [number(at), html("li", {}, html("span", {}, words), button)];
  };
  const alertEntry = ({ start, end, since, ended_by: cause }) => {
    const from = start === null ? when(since) : place(start, model);
    const until = cause && end !== null && end !== start ? ` to ${place(end, model)}` : "";
    return [
      number(start) ?? Infinity,
      html("li", {}, `Alert from ${from}${until}, ${ENDINGS[cause] ?? "still open"}`),
    ];
  };
  const entries = [...events.map(eventEntry), ...alerts.map(alertEntry)].sort(([a], [b]) => b - a);
  if (!entries.length) return html("p", { class: "quiet" }, "No alerts or events so far.");
  return html(
    "ul",
    { class: "entries" },
    entries.map(([, entry]) => entry),
  );
}
