// The fleet view: counts, the outlook, and one page of the table. live.js and file.js give the fleet:
// {title, model, horizon, counts, expected_failures, total, assets, sortable, find, explain, csv}.

import { assetRow, columnsFor } from "./columns.js";
import { byId, html } from "./dom.js";
import { SAMPLE } from "./file.js";
import { forecast, trackRecord } from "./outlook.js";
import { badge, ENDED, WATCHED } from "./states.js";
import { change, currentView, offsetOf, PAGE } from "./view.js";
import { clock, counted, integer, units } from "./words.js";

let drawn = "";
let columns = [];
let turning = false;

const narrow = (changes, options) => change({ ...changes, page: null }, options);

export function showFleet(fleet, view, refreshing = false) {
  const { model, counts } = fleet;
  const count = (states) => states.reduce((sum, state) => sum + (counts[state] ?? 0), 0);
  const facts = [
    `${counted(count(WATCHED), "asset")} in service`,
    fleet.live && `updated ${clock(new Date())}`,
  ];
  byId("fleet-facts").textContent = facts.filter(Boolean).join(" · ");
  // A refresh leaves alone what is being typed and, if it brings nothing new, a selection or a screen reader.
  if (!refreshing) byId("horizon").value = fleet.horizon;
  const picture = drawnAs(fleet);
  if (refreshing && picture === drawn) return;
  drawn = picture;

  const focused = document.activeElement?.dataset.key;
  columns = fleet.columns ?? columnsFor(fleet);
  const sort = fleet.sortable.includes(view.sort) ? view.sort : "state";
  document.title = `${fleet.title} · Wearline`;
  byId("fleet-name").textContent = fleet.title;
  byId("file-buttons").hidden = Boolean(fleet.live);
  byId("store").hidden = byId("forget").hidden = view.file === SAMPLE;
  byId("horizon").max = model.thresholds.healthy;
  byId("horizon-unit").textContent = units(model);
  byId("search").value = currentView().q ?? "";
  byId("search").maxLength = model.limits.id_characters;
  byId("search").placeholder = fleet.live ? "Search assets" : "Search assets and warnings";
  byId("legend").textContent = legend(model);
  const tiles = [...WATCHED, ...(fleet.live ? ["silent"] : [])];
  byId("counts").replaceChildren(...tiles.map((state) => countButton(state, fleet, view)));
  byId("forecast").replaceChildren(...forecast(fleet));
  byId("record").hidden = !fleet.live;
  if (fleet.live) byId("track-record").replaceChildren(trackRecord(fleet));
  byId("ended").hidden = !count(ENDED) && view.state !== "ended";
  byId("ended").textContent = `${integer(count(ENDED))} out of service`;
  byId("ended").ariaPressed = view.state === "ended";
  showSort(fleet, sort, Boolean(view.descending));
  showRows(fleet, view, sort, count(WATCHED));
  if (turning) byId("rows").querySelector("button")?.focus();
  else if (focused) focusOn(focused);
  turning = false;
}

const drawnAs = ({ model, overview, total, assets }) =>
  JSON.stringify([model.version, overview, total, assets]);

export const focusOn = (key) =>
  byId("fleet")
    .querySelector(`[data-key="${CSS.escape(key)}"]`)
    ?.focus();

function legend({ thresholds: { critical, healthy } }) {
  const rul = `RUL is the expected remaining useful life from the last reading, counted up to ${integer(healthy)}.`;
  return `${rul} The dashed line marks ${integer(critical)}, and an arrow a band that runs past the scale.`;
}

function countButton(state, { model, counts, silent }, view) {
  const { critical, healthy } = model.thresholds;
  const count = state === "silent" ? silent : counts[state];
  const meaning = {
    critical: `At risk within ${integer(critical)} ${units(model)}`,
    unscored: count ? "May be in any state" : "Every asset was scored",
    degrading: `${integer(critical + 1)} to ${integer(healthy)} ${units(model)} left`,
    healthy: `Over ${integer(healthy)} ${units(model)} left`,
    silent: count ? "Their readings have stopped" : "All are reporting",
  }[state];
  const button = html(
    "button",
    {
      class: `count ${state} ${count ? "" : "none"}`,
      "data-key": state,
      "aria-pressed": view.state === state,
    },
    badge(state),
    html("strong", {}, integer(count)),
    html("span", { class: "quiet small" }, meaning),
  );
  button.addEventListener("click", () => toggle(state));
  return button;
}

const toggle = (state) => narrow({ state: currentView().state !== state && state });

const sortBy = (id) =>
  narrow({ sort: id, descending: columns.find((column) => column.id === id).descending });

const reverse = () => narrow({ descending: !currentView().descending });

/** A phone has no headings, so it has a list of the same choices. */
function showSort({ sortable }, sort, descending) {
  const heading = ({ id, title, note }) => {
    const words = [html("span", {}, title), note && html("small", {}, " ", note)];
    const order = id === sort && { "aria-sort": descending ? "descending" : "ascending" };
    const button = sortable.includes(id) && html("button", { "data-key": `sort ${id}` }, words);
    if (button) button.addEventListener("click", () => (id === sort ? reverse() : sortBy(id)));
    return html("th", { scope: "col", "data-column": id, ...order }, button || html("div", {}, words));
  };
  const choices = columns.filter(({ id }) => sortable.includes(id));
  byId("headings").replaceChildren(...columns.map(heading));
  byId("sort").replaceChildren(
    ...choices.map(({ id, label, title }) => html("option", { value: id }, label ?? title)),
  );
  byId("sort").value = sort;
  byId("reverse").textContent = descending ? "↓" : "↑";
  byId("reverse").ariaPressed = descending;
}

function showRows({ assets, total }, view, sort, all) {
  const first = offsetOf(view);
  const rows = assets.map((asset) => {
    const row = assetRow(asset, columns, sort);
    row.addEventListener("click", () => change({ asset: asset.name }));
    return row;
  });
  byId("rows").replaceChildren(...rows);
  const filtered = Boolean(view.state || view.q?.trim());
  const range = `${integer(first + 1)} to ${integer(first + rows.length)} of ${integer(total)}`;
  const among = filtered && total < all ? `, filtered from ${integer(all)}` : "";
  byId("shown").textContent = rows.length ? range + among : "No asset matches.";
  byId("download").textContent = filtered ? `Download ${integer(total)} as CSV` : "Download CSV";
  byId("download").disabled = !total;
  byId("pages").hidden = total <= PAGE && !first;
  byId("previous-page").disabled = first === 0;
  byId("next-page").disabled = first + PAGE >= total;
}

function turn(pages) {
  turning = true;
  change({ page: offsetOf(currentView()) / PAGE + 1 + pages });
}

byId("search").addEventListener("input", ({ target }) =>
  narrow({ q: target.value }, { replace: Boolean(currentView().q) }),
);
byId("ended").addEventListener("click", () => toggle("ended"));
byId("sort").addEventListener("change", ({ target }) => sortBy(target.value));
byId("reverse").addEventListener("click", reverse);
byId("previous-page").addEventListener("click", () => turn(-1));
byId("next-page").addEventListener("click", () => turn(1));
