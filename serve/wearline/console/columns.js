// The table's columns: each one's title, the value that it sorts by, and its cell.

import { html, svg } from "./dom.js";
import { badge, PREDICTED, STATES } from "./states.js";
import { bandEnds, integer, percent, remaining, units, warningName, when } from "./words.js";

/** `descending` is the direction of the first click, which puts the most urgent on top. */
export function columnsFor({ model, horizon, assets, live }) {
  const confidence = assets.find((asset) => asset.rul_band)?.rul_band.confidence;
  const dated = live ? Boolean(model.period_seconds) : assets.some((asset) => asset.time);
  const date = (id, title, value) => ({
    id,
    title,
    value,
    cell: (asset) => value(asset) && when(value(asset), model),
  });
  return [
    {
      id: "asset",
      title: "Asset",
      ofEveryAsset: true,
      value: (asset) => asset.name,
      cell: ({ name }) =>
        html("button", { "aria-haspopup": "dialog", "data-key": `asset ${name}` }, html("bdi", {}, name)),
    },
    {
      id: "state",
      title: "State",
      ofEveryAsset: true,
      value: (asset) => STATES[asset.state].rank,
      cell: (asset) => [badge(asset.state), asset.silent && badge("silent")],
    },
    dated && date("due", "Due by", (asset) => asset.due?.expected),
    !dated &&
      assets.some((asset) => Number.isInteger(asset.cycle)) && {
        id: "age",
        title: "Age",
        note: units(model),
        descending: true,
        value: (asset) => asset.cycle,
        cell: (asset) => asset.cycle !== null && integer(asset.cycle),
      },
    {
      id: "rul",
      note: units(model),
      title: "RUL",
      value: (asset) => asset.rul,
      cell: (asset) => remaining(asset, model),
    },
    {
      id: "band",
      note: `0 to ${integer(model.thresholds.healthy)} ${units(model)}`,
      title: confidence ? `${percent(confidence)} band` : "Band",
      value: (asset) => asset.rul_band.low,
      cell: (asset) =>
        html("div", {}, bandBar(asset, model.thresholds), html("span", {}, bandEnds(asset.rul_band))),
    },
    { ...chance("failure", "Fails", `within ${integer(horizon)}`, (asset) => asset.chance), cell: failing },
    ...(live || dated
      ? [
          date("since", "Critical since", (asset) => asset.since),
          date("seen", "Last seen", (asset) => asset.seen),
        ]
      : PREDICTED.map((state) =>
          chance(state, STATES[state].name, "chance", (asset) => asset.probabilities[state]),
        )),
    {
      id: "warnings",
      title: "Warnings",
      descending: true,
      value: (asset) => asset.warnings.length,
      cell: (asset) => warningTag(asset, model),
    },
  ].filter(Boolean);
}

const share = (value) => html("span", { class: value < 0.01 ? "quiet" : "" }, percent(value));

function chance(id, title, note, value) {
  const label = `${title} ${note}`;
  return { id, note, title, label, descending: true, value, cell: (asset) => share(value(asset)) };
}

function failing({ overdue, chance }) {
  if (overdue) return html("span", { class: "overdue" }, "Overdue");
  return chance === undefined ? html("span", { class: "quiet" }, "Unknown") : share(chance);
}

function warningTag({ silent, seen, unread, alert, state, warnings }, model) {
  const [first, ...more] = [
    silent && `no readings since ${when(seen, model)}`,
    unread && "newest row not stored",
    alert && state !== "critical" && "alert still open",
    ...warnings.map(warningName),
  ].filter(Boolean);
  return first && html("span", { class: "tag" }, first, more.length > 0 && ` +${more.length} more`);
}

export function assetRow(asset, columns, sort) {
  const filled = columns.filter((column) => column.ofEveryAsset || asset.rul_band);
  const cells = filled.map(({ id, label, title, cell }) => {
    // A phone has no heading above a cell, so the cell carries its own label.
    const attributes = {
      "data-column": id,
      "data-label": label ?? title,
      class: id === sort ? "sorted" : "",
    };
    return id === "asset"
      ? html("th", { scope: "row", ...attributes }, cell(asset))
      : html("td", attributes, cell(asset));
  });
  const why = asset.reason ?? "It is ranked again when newer readings come.";
  const reason =
    !asset.rul_band && html("td", { class: "reason", colspan: columns.length - filled.length }, why);
  return html("tr", { class: `${asset.state} ${asset.silent ? "stopped" : ""}` }, cells, reason);
}

/** The band on a scale from failure to the healthy threshold. One that is open runs on into an arrow. */
function bandBar({ state, rul, rul_band: { low, high } }, { critical, healthy }) {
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
    state !== "healthy" && line("estimate", rul, rul, 7),
  );
}
