// The table's columns: each one's title, the value that it sorts by, and its cell.

import { html, svg } from "./dom.js";
import { badge, PREDICTED, STATES } from "./states.js";
import { bandEnds, integer, percent, remaining, units, warningName } from "./words.js";

/** `descending` is the direction of the first click, which puts the most urgent on top. */
export function columnsFor({ model, horizon, assets }) {
  const confidence = assets.find((asset) => !asset.error)?.rul_band.confidence;
  return [
    {
      id: "asset",
      title: "Asset",
      ofEveryAsset: true,
      value: (asset) => asset.name,
      cell: (asset) => html("button", { "aria-haspopup": "dialog" }, html("bdi", {}, asset.name)),
    },
    {
      id: "state",
      title: "State",
      ofEveryAsset: true,
      value: (asset) => STATES[asset.state].rank,
      cell: (asset) => badge(asset.state),
    },
    assets.some((asset) => Number.isInteger(asset.cycle)) && {
      id: "age",
      title: "Age",
      note: units(model),
      descending: true,
      value: (asset) => asset.cycle,
      cell: (asset) => integer(asset.cycle),
    },
    {
      id: "rul",
      note: units(model),
      title: "RUL",
      value: (asset) => asset.rul,
      cell: (asset) => remaining(asset.rul, model),
    },
    {
      id: "band",
      note: `0 to ${integer(model.thresholds.healthy)} ${units(model)}`,
      title: confidence ? `${percent(confidence)} band` : "Band",
      value: (asset) => asset.rul_band.low,
      cell: (asset) =>
        html("div", {}, bandBar(asset, model.thresholds), html("span", {}, bandEnds(asset.rul_band))),
    },
    chance("failure", "Fails", `within ${integer(horizon)}`, (asset) => asset.failure_probability),
    ...PREDICTED.map((state) =>
      chance(state, STATES[state].name, "chance", (asset) => asset.probabilities[state]),
    ),
    {
      id: "warnings",
      title: "Warnings",
      descending: true,
      value: (asset) => asset.warnings.length,
      cell: ({ warnings: [first, ...more] }) =>
        first &&
        html("span", { class: "tag" }, warningName(first), more.length > 0 && ` +${more.length} more`),
    },
  ].filter(Boolean);
}

function chance(id, title, note, value) {
  const cell = (asset) => html("span", { class: value(asset) < 0.01 ? "quiet" : "" }, percent(value(asset)));
  return { id, note, title, descending: true, value, cell };
}

export function assetRow(asset, columns) {
  const filled = columns.filter((column) => column.ofEveryAsset || !asset.error);
  const cells = filled.map(({ id, note, title, cell }) => {
    // A phone has no heading above a cell, so the cell carries its own label.
    const attributes = { "data-column": id, "data-label": id === "failure" ? `${title} ${note}` : title };
    return id === "asset"
      ? html("th", { scope: "row", ...attributes }, cell(asset))
      : html("td", attributes, cell(asset));
  });
  const reason =
    asset.error && html("td", { class: "reason", colspan: columns.length - filled.length }, asset.reason);
  return html("tr", { class: asset.state }, cells, reason);
}

/** The band on a scale from failure to the healthy threshold. One that is open runs on into an arrow. */
function bandBar({ rul, rul_band: { low, high } }, { critical, healthy }) {
  const at = (cycles) => `${(100 * cycles) / healthy}%`;
  const line = (kind, from, to, reach = 0) =>
    svg("line", { class: kind, x1: at(from), x2: at(to), y1: 9 - reach, y2: 9 + reach });
  return svg(
    "svg",
    { class: "bar", "aria-hidden": true },
    line("track", 0, healthy),
    line("threshold", critical, critical, 9),
    line("range", low, high ?? healthy),
    high === null && svg("svg", { x: "100%" }, svg("path", { class: "onward", d: "M0 3l9 6-9 6z" })),
    line("estimate", rul, rul, 7),
  );
}
