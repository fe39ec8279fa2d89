// A card for each driver: its effect on the RUL, and its readings as drift from the early ones.

import { html, svg } from "./dom.js";
import { chart, cycleAxis, cycleAxisName, scale, ticks, valueAxis } from "./plot.js";
import { counted, signed, units } from "./words.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [70, 14, 8, 124];

export function driverCards(asset, model) {
  const drift = "Each reading's drift from the asset's early ones, with the operating regime taken out.";
  const section = (title, caption, drivers) =>
    html(
      "section",
      {},
      html("h3", {}, title),
      html("p", { class: "quiet" }, caption),
      html(
        "div",
        { class: "drivers" },
        drivers.map((driver) => card(driver, asset, model)),
      ),
    );
  return [
    section(
      "Sensors that move the prediction most",
      `${drift} ${cycleAxisName(asset, model)}.`,
      asset.drivers,
    ),
    asset.left_out ? section("Other sensors with readings left out", "Drawn likewise.", asset.left_out) : "",
  ];
}

function card({ channel, description, unit, drift, rul_effect: effect, trace }, asset, model) {
  const readings = trace.cycles.map((cycle, row) => ({
    cycle,
    drift: trace.drift[row],
    leftOut: trace.left_out[row],
  }));
  const kept = readings.filter((reading) => !reading.leftOut && reading.drift !== null);
  const leftOut = readings.filter((reading) => reading.leftOut);
  const span = [trace.cycles[0], trace.cycles.at(-1)];
  const [low, high] = range(kept.length ? kept : leftOut.filter(({ drift }) => drift !== null));
  const offScale = leftOut.some(
    (reading) => reading.drift === null || reading.drift < low || reading.drift > high,
  );
  const moved = `drift ${signed(drift)} ${unit ?? ""}`.trim();

  const picture = chart(`${channel}: ${counted(kept.length, "reading")}, ${moved}`, BOTTOM + 24, (width) => {
    const across = [LEFT, width - RIGHT];
    const [x, y] = [scale(span, across), scale([low, high], [BOTTOM, TOP])];
    // Null is a reading that was too large for a number.
    const at = ({ cycle, drift }) => `M${x(cycle)} ${y(Math.min(Math.max(drift ?? high, low), high))}`;
    return [
      valueAxis(ticks([low, high], 7), y, across, signed),
      cycleAxis(asset, model, span, x, across, BOTTOM),
      svg("path", { class: "readings", d: kept.map((reading) => `${at(reading)}h0`).join("") }),
      leftOut.map((reading) => svg("path", { class: "left-out", d: `${at(reading)}m-4-4l8 8m0-8l-8 8` })),
    ];
  });
  return html(
    "article",
    { class: "panel" },
    html(
      "header",
      {},
      html(
        "div",
        {},
        html("h4", {}, description ?? channel),
        html("p", { class: "quiet small" }, description && `${channel} · `, moved),
      ),
      html(
        "p",
        { class: "effect" },
        html("strong", {}, signed(effect)),
        html("span", { class: "quiet small" }, `${units(model)} of RUL`),
      ),
    ),
    picture,
    leftOut.length > 0 &&
      html(
        "p",
        { class: "legend small" },
        html("b", {}, "×"),
        " Left out of the prediction",
        offScale && "; at the edge if off the scale",
      ),
  );
}

/** The readings that were used set the axis, if any were: one that was left out may be a sentinel such as 1e30. */
function range(kept) {
  const drifts = kept.map((reading) => reading.drift);
  const [low, high] = [Math.min(0, ...drifts), Math.max(0, ...drifts)];
  const margin = 0.1 * (high - low) || 1;
  return [low - margin, high + margin];
}
