// The fleet view: counts that filter, and a table to sort, search and page through.

import { openAsset } from "./asset.js";
import { assetRow, columnsFor } from "./columns.js";
import { byId, html } from "./dom.js";
import { badge, STATES } from "./states.js";
import { counted, integer, units, warningName } from "./words.js";

const PAGE = 100; // rows in the document at once, which keeps the table quick at any size
const collator = new Intl.Collator("en", { numeric: true });

let fleet, columns, byUrgency, matching;
let view; // {state, sort, descending, page}

/** The assets that match the filter and the search, in the table's order. */
export const shownAssets = () => matching;

export function showFleet(scored) {
  view = { state: null, sort: "state", descending: false, page: 0 };
  byId("search").value = "";
  build(scored);
}

/** The same file scored again keeps its filter, order and page, and the keyboard keeps its place. */
export function updateFleet(scored) {
  const buttons = () => [...byId("fleet").querySelectorAll("button")];
  const focused = buttons().indexOf(document.activeElement);
  build(scored);
  buttons()[focused]?.focus();
}

function build(scored) {
  fleet = scored;
  columns = columnsFor(fleet);
  byUrgency = [...fleet.assets].sort(compareUrgency);
  byId("fleet-name").textContent = fleet.source.name;
  byId("fleet-facts").textContent = facts();
  byId("legend").textContent = legend(fleet.model.thresholds);
  byId("counts").replaceChildren(...Object.keys(STATES).map(countButton));
  byId("headings").replaceChildren(...columns.map(heading));
  change({ page: view.page });
}

function compareUrgency(a, b) {
  const byState = STATES[a.state].rank - STATES[b.state].rank;
  return byState || (a.rul ?? 0) - (b.rul ?? 0) || collator.compare(a.name, b.name);
}

function facts() {
  if (fleet.withoutIds) return "No asset column was found, so the file was read as one asset.";
  const warned = fleet.assets.filter((asset) => asset.warnings.length).length;
  return `${counted(fleet.assets.length, "asset")} · ${warned ? integer(warned) : "none"} with warnings`;
}

function legend({ critical, healthy }) {
  const rul = `RUL is the expected remaining useful life, counted up to ${integer(healthy)}`;
  const dashes = `The dashed line marks ${integer(critical)}, and an arrow a band that runs past the scale.`;
  return `${rul}, so a healthy asset's can be lower. ${dashes}`;
}

function countButton(state) {
  const { critical, healthy } = fleet.model.thresholds;
  const count = fleet.assets.filter((asset) => asset.state === state).length;
  const meaning = {
    critical: `${integer(critical)} ${units(fleet.model)} left, or fewer`,
    unscored: count ? "May be in any state" : "Every asset was scored",
    degrading: `${integer(critical + 1)} to ${integer(healthy)} ${units(fleet.model)} left`,
    healthy: `Over ${integer(healthy)} ${units(fleet.model)} left`,
  }[state];
  const button = html(
    "button",
    { class: `count ${state} ${count ? "" : "none"}`, value: state },
    badge(state),
    html("strong", {}, integer(count)),
    html("span", { class: "quiet small" }, meaning),
  );
  button.addEventListener("click", () => change({ state: view.state === state ? null : state }));
  return button;
}

function heading({ id, title, note, descending = false }) {
  const button = html("button", {}, html("span", {}, title), note && html("small", {}, " ", note));
  button.addEventListener("click", () =>
    change({ sort: id, descending: view.sort === id ? !view.descending : descending }),
  );
  return html("th", { scope: "col", "data-column": id }, button);
}

function change(changes) {
  view = { ...view, page: 0, ...changes };
  const query = byId("search").value.trim().toLowerCase();
  const kept = byUrgency.filter((asset) => [null, asset.state].includes(view.state));
  matching = sorted(query ? kept.filter((asset) => searchText(asset).includes(query)) : kept);
  render();
}

function searchText({ name, state, reason, warnings }) {
  return [name, STATES[state].name, reason, ...warnings.map(warningName)].join("\n").toLowerCase();
}

/** Ties stay in order of urgency. An asset with no figure to sort by leads, rather than sink out of sight. */
function sorted(assets) {
  const { value, ofEveryAsset } = columns.find((column) => column.id === view.sort);
  const leading = ofEveryAsset ? [] : assets.filter((asset) => asset.error);
  const rest = assets.filter((asset) => ofEveryAsset || !asset.error);
  const compare = (a, b) => (typeof a === "string" ? collator.compare(a, b) : a - b);
  return leading.concat(rest.sort((a, b) => (view.descending ? -1 : 1) * compare(value(a), value(b))));
}

function render() {
  const first = view.page * PAGE;
  const rows = matching.slice(first, first + PAGE).map((asset) => {
    const row = assetRow(asset, columns);
    row.addEventListener("click", () => {
      row.querySelector("button").focus(); // where the focus returns when the asset is closed
      openAsset(asset, fleet);
    });
    return row;
  });
  byId("rows").replaceChildren(...rows);
  for (const button of byId("counts").children)
    button.setAttribute("aria-pressed", button.value === view.state);
  for (const cell of byId("headings").children) {
    if (cell.dataset.column !== view.sort) cell.removeAttribute("aria-sort");
    else cell.setAttribute("aria-sort", view.descending ? "descending" : "ascending");
  }

  const filtered = matching.length < fleet.assets.length;
  const range = `${integer(first + 1)} to ${integer(first + rows.length)} of ${integer(matching.length)}`;
  const among = filtered ? `, filtered from ${integer(fleet.assets.length)}` : "";
  byId("shown").textContent = rows.length ? range + among : "No asset matches.";
  byId("download").textContent = filtered ? `Download ${integer(matching.length)} as CSV` : "Download CSV";
  byId("download").disabled = !rows.length;
  byId("pages").hidden = matching.length <= PAGE;
  byId("previous-page").disabled = first === 0;
  byId("next-page").disabled = first + PAGE >= matching.length;
}

function turn(pages) {
  view.page += pages;
  render();
  byId("rows").querySelector("button").focus();
}

byId("search").addEventListener("input", () => change({}));
byId("previous-page").addEventListener("click", () => turn(-1));
byId("next-page").addEventListener("click", () => turn(1));
