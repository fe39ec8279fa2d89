// The asset view: its figures and warnings at once, then its history and drivers when they arrive.

import { createActivity } from "./activity.js";
import { byId, figure, html } from "./dom.js";
import { driverCards } from "./drivers.js";
import { focusOn } from "./fleet.js";
import { lifeChart } from "./life.js";
import { recordEvent, undoEvent } from "./live.js";
import { onEvent, resetForm } from "./logbook.js";
import { badge, ENDED, PREDICTED, STATES } from "./states.js";
import { timelineChart, timelineList } from "./timeline.js";
import { change } from "./view.js";
import { bandEnds, integer, percent, plainly, remaining, units, warningName, when } from "./words.js";

const dialog = byId("asset");
const [activity, recording] = ["asset-activity", "event-activity"].map((id) => createActivity(byId(id)));
let open = null; // {name, fleet, refresh, drawn}

/** With no name, it closes. The asset that is open is drawn again only if it has changed. */
export function showAsset(name, fleet, refresh) {
  if (name !== undefined && name === open?.name) {
    Object.assign(open, { fleet, refresh });
    // The fleet's view says so if the service is out of reach.
    if (fleet.live && open.drawn)
      update(open, { signal: AbortSignal.timeout(30_000), unattended: true }).catch(() => {});
    return;
  }
  const last = open;
  open = name === undefined ? null : { name, fleet, refresh };
  activity.cancel();
  recording.cancel();
  dialog.close();
  if (last) focusOn(`asset ${last.name}`);
  if (!open) return;
  byId("asset-name").textContent = name;
  for (const id of ["asset-state", "asset-summary", "asset-history"]) byId(id).replaceChildren();
  byId("logbook").hidden = true;
  resetForm(fleet.model);
  dialog.showModal();
  activity.run("Working out this asset's history", (task) => update(open, task));
}

async function update(own, task) {
  const { name, fleet } = own;
  const asset = await fleet.find(name, task);
  const drawn = JSON.stringify(asset);
  if (own !== open || own.drawn === drawn) return;
  own.drawn = drawn;
  byId("asset-state").replaceChildren(badge(asset.state), asset.silent ? badge("silent") : "");
  byId("asset-summary").replaceChildren(summary(asset, fleet));
  if (fleet.live) {
    const undo = ({ id }) => amend("Undoing", (task) => undoEvent(id, task));
    byId("timeline").replaceChildren(
      timelineChart(asset, fleet.model) ?? "",
      timelineList(asset, fleet.model, undo),
    );
    byId("logbook").hidden = false;
  }
  if (!asset.rul_band) return byId("asset-history").replaceChildren();
  const explained = await fleet.explain(name, task);
  if (own !== open || own.drawn !== drawn) return;
  byId("asset-summary").replaceChildren(summary({ ...asset, warnings: explained.warnings }, fleet));
  const none = "No readings of this asset are stored, so it has no charts. Its windows were sent whole.";
  const charts = explained.trend?.length
    ? [lifeChart(explained, fleet.model), ...driverCards(explained, fleet.model)]
    : [html("section", { class: "quiet" }, none)];
  byId("asset-history").replaceChildren(...charts);
}

function amend(label, write) {
  const own = open;
  recording.run(label, async (task) => {
    await write(task);
    await update(own, task);
    if (own === open) byId("timeline-name").focus();
    own.refresh();
  });
}

function summary(asset, { model, horizon, live }) {
  const note = (kind, lead, text) =>
    html("p", { class: `refusal ${kind}` }, html("strong", {}, lead), " ", text);
  const stopped = "What follows is from then. Check its sensors and their connection.";
  const notes = [
    asset.state === "unscored" &&
      note("unscored", "This asset may be in any state, critical included.", asset.reason),
    ENDED.includes(asset.state) &&
      note("failed", "Out of service.", "It is ranked again when newer readings come."),
    asset.silent && note("silent", `Silent since ${when(asset.seen, model)}.`, stopped),
    asset.unread && note("unscored", "A newer reading could not be stored.", plainly(asset.unread.message)),
  ];
  if (!asset.rul_band) return html("div", {}, notes);
  const chances = PREDICTED.map((state) => `${STATES[state].name} ${percent(asset.probabilities[state])}`);
  const figures = html(
    "dl",
    { class: "figures" },
    figure("Remaining useful life", remaining(asset, model), units(model)),
    figure(`${percent(asset.rul_band.confidence)} band`, bandEnds(asset.rul_band)),
    asset.chance !== undefined &&
      figure(`Fails within ${integer(horizon)} ${units(model)}`, percent(asset.chance)),
    asset.due?.expected &&
      figure(asset.overdue ? "Overdue since" : "Due by", when(asset.due.expected, model)),
    asset.cycle !== null && figure("Age", integer(asset.cycle), units(model)),
  );
  const { earliest, latest } = asset.due?.expected ? asset.due : {};
  const facts = [
    earliest &&
      `The band runs from ${when(earliest, model)}${latest ? ` to ${when(latest, model)}` : " on"}.`,
    asset.seen && `Last seen ${when(asset.seen, model)}.`,
    live && asset.alert && asset.state !== "critical" && "Its alert stays open until it is clearly sound.",
    `Chance of each state: ${chances.join(" · ")}`,
  ];
  const warnings = asset.warnings.map((warning) =>
    html("li", {}, html("span", { class: "tag" }, warningName(warning)), " ", plainly(warning.message)),
  );
  return html(
    "div",
    {},
    notes,
    figures,
    html("p", { class: "quiet" }, facts.filter(Boolean).join(" ")),
    warnings.length > 0 && html("ul", { class: "warnings", "aria-label": "Warnings" }, warnings),
  );
}

const close = () => change({ asset: null });

// The second click of a double one on a row lands on whatever has opened over it, which may record an event.
for (const type of ["mousedown", "click"]) {
  const ignore = (event) => {
    if (event.detail < 2 || !(event.target === dialog || event.target.closest("button"))) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  dialog.addEventListener(type, ignore, { capture: true });
}
onEvent((event) => amend("Recording", (task) => recordEvent({ ...event, asset_id: open.name }, task)));
byId("close-asset").addEventListener("click", close);
dialog.addEventListener("close", () => open && !dialog.open && close());
// The dialog's children fill it, so a press on the dialog itself is one on its backdrop.
dialog.addEventListener("mousedown", (event) => {
  if (event.target !== dialog) return;
  event.preventDefault();
  close();
});
