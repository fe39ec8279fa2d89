// The page's entry: show whatever the URL names, and keep the live fleet current.

import { createActivity } from "./activity.js";
import { call } from "./api.js";
import { showAsset } from "./asset.js";
import { byId, html } from "./dom.js";
import { fileFleet, readFile, SAMPLE, scoreFile, scoringOf, storeFile } from "./file.js";
import { showFleet } from "./fleet.js";
import { askAbout, hideHints, showUsage } from "./hints.js";
import { keep } from "./kept.js";
import { liveFleet } from "./live.js";
import { describeModel, onFiles, showStart } from "./start.js";
import { change, currentView, goTo } from "./view.js";
import { clock, counted, plainly } from "./words.js";

const CHOOSING = "choose"; // the view's file, before there is one
const REFRESH = 5_000; // milliseconds
const activity = createActivity(byId("activity"));
let fleet = null;
let listed = {}; // the view that `fleet` is of
let updated = null;

const listOf = (view) => JSON.stringify({ ...view, asset: undefined });

async function loadModel(task) {
  const model = await call("GET", "model", task);
  describeModel(model);
  return model;
}

function navigate() {
  const view = currentView();
  activity.cancel();
  byId("notice").hidden = true;
  byId("to-live").ariaCurrent = view.file ? null : "page";
  byId("to-file").ariaCurrent = view.file ? "page" : null;
  // The last fleet goes at once, so that it is never mistaken for one that then fails to load.
  if (!fleet || view.file !== listed.file) leave();
  if (fleet && listOf(view) === listOf(listed)) showAsset(view.asset, fleet, refresh);
  else if (fleet?.file && fleet.file.scoring === scoringOf(view, fleet.model)) {
    present(fileFleet(fleet.file, view), view);
  } else activity.run(view.file && view.file !== CHOOSING ? "Scoring the file" : "Loading", load);
}

function leave() {
  [fleet, listed] = [null, {}];
  showAsset();
  hideHints();
  byId("fleet").hidden = true;
  byId("stale").hidden = true;
  if (currentView().file) showStart();
}

async function load(task) {
  const view = currentView();
  try {
    if (view.file === CHOOSING) {
      showStart();
      await loadModel(task);
    } else if (view.file) {
      // Each step of the horizon's arrows is a change, and only the last is worth an upload.
      if (fleet) await new Promise((resolve) => setTimeout(resolve, 250));
      const file = await scoreFile(view, await loadModel(task), task);
      present(fileFleet(file, view), view);
      showUsage(view, file.columns);
    } else {
      const model = fleet?.model ?? (await loadModel(task));
      present(await liveFleet(view, model, task, fleet?.overview), view);
    }
  } catch (error) {
    if (task.signal.aborted) throw error;
    if (view.file && error.status === 422) {
      leave();
      askAbout(view, error.problem ?? {});
    } else if (fleet) {
      goTo({ ...listed, asset: null }, { replace: true, quietly: true });
      showFleet(fleet, listed);
    } else showStart();
    throw error;
  }
}

function present(loaded, view, { refreshing = false } = {}) {
  const arriving = byId("fleet").hidden;
  [fleet, listed, updated] = [loaded, view, new Date()];
  byId("stale").hidden = true;
  if (fleet.live && !Object.values(fleet.counts).some(Boolean)) return showStart({ empty: true });
  byId("start").hidden = true;
  byId("fleet").hidden = false;
  showFleet(fleet, view, refreshing && !arriving);
  if (arriving) byId("fleet-name").focus({ preventScroll: true });
  showAsset(currentView().asset, fleet, refresh);
}

/** It shows no progress. A failure leaves the figures in place, and says how old they are. */
async function refresh() {
  const [before, view] = [fleet, currentView()];
  if (view.file) return;
  const task = { signal: AbortSignal.timeout(6 * REFRESH), unattended: true };
  const overtaken = () => fleet !== before || listOf(view) !== listOf(currentView());
  try {
    const loaded = await liveFleet(view, await loadModel(task), task);
    if (overtaken()) return;
    if (!fleet) activity.cancel(); // which says why the first try failed
    present(loaded, view, { refreshing: listOf(view) === listOf(listed) });
  } catch (error) {
    if (!fleet || overtaken()) return;
    byId("stale").textContent = `Not updated since ${clock(updated)}. ${error.message}`;
    byId("stale").hidden = false;
  }
}

async function keepCurrent() {
  if (!document.hidden) await refresh();
  setTimeout(keepCurrent, REFRESH);
}

function openFiles([file, ...others]) {
  // A link to a file that this browser lacks keeps its filter and sort, once the file is chosen.
  const wanted = !fleet && currentView().file ? currentView() : {};
  goTo({ file: CHOOSING }, { quietly: true });
  leave();
  activity.run(`Reading ${file.name}`, async (task) => {
    if (others.length) throw new Error("Drop one file at a time. “wearline score” takes several.");
    const source = await readFile(file, await loadModel(task));
    await keep(source);
    task.signal.throwIfAborted();
    const { state, q, sort, descending, horizon } = wanted;
    goTo({ file: source.key, state, q, sort, descending, horizon }, { replace: true });
  });
}

/** A change that is still on its way comes first, so the file has what the controls say. */
async function download(task) {
  if (listOf(currentView()) !== listOf(listed)) await load(task);
  // Without a byte-order mark, Excel does not read the file as UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", await fleet.csv(task)], { type: "text/csv" }));
  html("a", { href, download: `${fleet.title.replace(/\.\w+$/, "")} scores.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function store() {
  const { file, title, counts } = fleet;
  const marks = counts.failed
    ? " The failures that it marks are not stored, so record those afterwards."
    : "";
  if (!confirm(`Store the readings of ${title}? Its critical assets will raise alerts.${marks}`)) return;
  activity.run(`Storing ${title}`, async (task) => {
    let { stored, refused, errors } = await storeFile(file, false, task);
    const conflict = ({ error }) => error.code === "reading_conflict";
    if (
      errors.some(conflict) &&
      confirm(`Some readings of ${title} differ from those stored. Replace those?`)
    ) {
      const again = await storeFile(file, true, task);
      [stored, refused, errors] = [stored + again.stored, again.refused, again.errors];
    }
    const why = errors.find((error) => !conflict(error))?.error.message ?? "They differ from stored ones.";
    const bad = refused ? ` Refused ${counted(refused, "row")}. ${plainly(why)}` : "";
    goTo({});
    byId("notice").textContent = `Stored ${counted(stored, "new or changed row")} of ${title}.${bad}`;
    byId("notice").hidden = false;
  });
}

function changeHorizon(event) {
  event.preventDefault();
  const { value } = byId("horizon");
  if (byId("horizon").reportValidity() && value !== currentView().horizon) change({ horizon: value });
}

byId("horizon").addEventListener("change", changeHorizon);
byId("horizon-form").addEventListener("submit", changeHorizon);
byId("download").addEventListener("click", () => {
  if (byId("horizon").reportValidity()) activity.run("Preparing the download", download);
});
byId("store").addEventListener("click", store);
byId("sample").addEventListener("click", () => goTo({ file: SAMPLE }));
byId("forget").addEventListener("click", () => keep(null).then(() => goTo({ file: CHOOSING })));
onFiles(openFiles);
addEventListener("popstate", navigate);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
navigate();
setTimeout(keepCurrent, REFRESH);
