// How many failures to expect, and how the alerts have turned out. The figures are the service's.

import { figure, html } from "./dom.js";
import { byDays, counted, decimal, integer, units } from "./words.js";

export function forecast({ live, model, horizon, expected_failures: { mean, low, high }, overdue, unknown }) {
  const now = byDays(model) ? "today" : "now";
  const start = live && model.period_seconds ? now : "each asset's last reading";
  const apart = [
    overdue > 0 && `${counted(overdue, "asset")} already overdue`,
    unknown > 0 && `${counted(unknown, "asset")} with no current prediction`,
  ].filter(Boolean);
  return [
    html(
      "dl",
      { class: "figures" },
      figure("Expected", decimal(mean)),
      figure("5th to 95th percentile", low === high ? integer(low) : `${integer(low)} to ${integer(high)}`),
      live && model.period_seconds && figure("Overdue", integer(overdue)),
    ),
    html(
      "p",
      { class: "quiet small" },
      `Within ${integer(horizon)} ${units(model)} of ${start}.`,
      apart.length > 0 && ` Not counted: ${apart.join(", and ")}.`,
    ),
  ];
}

export function trackRecord({ model, track_record: record }) {
  const {
    failures_warned: warned,
    failures_missed: missed,
    median_notice: median,
    least_notice: least,
  } = record;
  let note = "Record failures and overhauls on an asset's page, and they are counted here.";
  if (median !== null)
    note = `Notice: typically ${decimal(median)} ${units(model)}, and ${decimal(least)} at the least.`;
  return html(
    "div",
    {},
    html(
      "dl",
      { class: "figures" },
      figure("Failures warned of", integer(warned)),
      figure("Failures missed", integer(missed)),
      figure("Alerts met by an overhaul", integer(record.alerts_overhauled)),
      figure("Alerts that ended alone", integer(record.alerts_cleared)),
    ),
    html("p", { class: "quiet small" }, note),
  );
}
