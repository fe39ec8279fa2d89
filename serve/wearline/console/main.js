// The page's entry: take a file, score it, and show the fleet.

import { createActivity } from "./activity.js";
import { getModel } from "./api.js";
import { closeAsset } from "./asset.js";
import { byId, html } from "./dom.js";
import { showFleet, shownAssets, updateFleet } from "./fleet.js";
import { fleetCsv, readFile, readSample, scoreFleet } from "./scoring.js";
import { mebibytes, units } from "./words.js";

const activity = createActivity(byId("activity"));
const horizon = byId("horizon");
let fleet = null;

/** Asked for with every file, since the service may have been given another model. */
async function loadModel(task) {
  const model = await getModel(task);
  const columns = [
    { name: model.asset_column ?? "asset", description: "The asset's id" },
    {
      name: model.cycle_column ?? "cycle",
      description: model.period_seconds ? "Date and time" : "The asset's age",
    },
    ...model.channels,
  ];
  byId("model").textContent = `Model ${model.name} · ${model.version}`;
  byId("size-limit").textContent = `, up to ${mebibytes(model.limits.body_bytes)}`;
  byId("columns").replaceChildren(...columns.map(describeColumn));
  byId("expected").hidden = false;
  return model;
}

function describeColumn({ name, description, unit }) {
  return html(
    "div",
    {},
    html("dt", {}, name),
    html("dd", {}, [description, unit].filter(Boolean).join(", ")),
  );
}

/** The last fleet goes at once, so that it is never mistaken for a file that then fails. */
function open(name, read) {
  closeAsset();
  byId("fleet").hidden = true;
  byId("start").hidden = false;
  activity.run(`Scoring ${name}`, async (task) => {
    const model = await loadModel(task);
    // Until the user sets one, the horizon lies inside the critical state, where it tells those assets apart.
    const within =
      fleet?.model.version === model.version ? fleet.horizon : Math.ceil(0.6 * model.thresholds.critical);
    fleet = await scoreFleet(await read(model, task), model, within, task);
    horizon.value = within;
    horizon.max = model.thresholds.healthy;
    byId("horizon-unit").textContent = units(model);
    showFleet(fleet);
    byId("start").hidden = true;
    byId("fleet").hidden = false;
    byId("fleet-name").focus();
  });
}

function openFiles([file, ...others]) {
  if (!file) return;
  open(file.name, (model) => {
    if (others.length) throw new Error("Drop one file at a time. “wearline score” takes several.");
    return readFile(file, model);
  });
}

let asked = null; // the task that is scoring another horizon

function changeHorizon(event) {
  event.preventDefault();
  const within = horizon.valueAsNumber;
  if (!horizon.reportValidity() || (!asked && within === fleet.horizon)) return;
  activity.run(`Scoring ${fleet.source.name}`, async (task) => {
    asked = task;
    try {
      // Each step of the field's arrows is a change, and only the last is worth an upload.
      await new Promise((resolve) => setTimeout(resolve, 250));
      fleet = await scoreFleet(fleet.source, fleet.model, within, task);
      updateFleet(fleet);
    } finally {
      if (asked === task) {
        asked = null;
        if (fleet.horizon !== within) horizon.value = fleet.horizon;
      }
    }
  });
}

async function download(task) {
  const href = URL.createObjectURL(await fleetCsv(fleet, shownAssets(), task));
  html("a", { href, download: `${fleet.source.name.replace(/\.\w+$/, "")} scores.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

byId("download").addEventListener("click", () => activity.run("Preparing the download", download));
horizon.addEventListener("change", changeHorizon);
byId("horizon-form").addEventListener("submit", changeHorizon);
byId("sample").addEventListener("click", () => open("the sample fleet", (_, task) => readSample(task)));
for (const id of ["choose", "choose-another"]) byId(id).addEventListener("click", () => byId("file").click());
byId("file").addEventListener("change", ({ target }) => {
  openFiles(target.files);
  target.value = ""; // or choosing the same file again would fire nothing
});

document.addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dropping");
});
document.addEventListener("dragleave", () => document.body.classList.remove("dropping"));
document.addEventListener("drop", (event) => {
  document.body.classList.remove("dropping");
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  openFiles(event.dataTransfer.files);
});

activity.run("Connecting", loadModel);
