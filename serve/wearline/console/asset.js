// The asset view: its figures and warnings at once, then its history and drivers when they arrive.

import { createActivity } from "./activity.js";
import { byId, html } from "./dom.js";
import { driverCards } from "./drivers.js";
import { lifeChart } from "./life.js";
import { explainAsset } from "./scoring.js";
import { badge, PREDICTED, STATES } from "./states.js";
import { bandEnds, integer, percent, remaining, units, warningName } from "./words.js";

const dialog = byId("asset");
const activity = createActivity(byId("asset-activity"));

export function openAsset(asset, fleet) {
  activity.cancel();
  byId("asset-name").textContent = asset.name;
  byId("asset-state").replaceChildren(badge(asset.state));
  byId("asset-summary").replaceChildren(asset.error ? refusal(asset) : summary(asset, fleet));
  byId("asset-history").replaceChildren();
  dialog.showModal();
  if (asset.error) return;
  activity.run("Working out this asset's history", async (task) => {
    const explained = await explainAsset(fleet, asset, task);
    byId("asset-history").replaceChildren(
      lifeChart(explained, fleet.model),
      driverCards(explained, fleet.model),
    );
  });
}

export function closeAsset() {
  activity.cancel();
  dialog.close();
}

function refusal({ reason }) {
  const lead = html("strong", {}, "This asset may be in any state, critical included.");
  return html("p", { class: "refusal unscored" }, lead, " ", reason);
}

function summary(asset, { model, horizon }) {
  const figure = (label, value, unit) =>
    html("div", {}, html("dt", {}, label), html("dd", {}, html("strong", {}, value), " ", unit));
  const chances = PREDICTED.map((state) => `${STATES[state].name} ${percent(asset.probabilities[state])}`);
  const figures = html(
    "dl",
    { class: "figures" },
    figure("Remaining useful life", remaining(asset.rul, model), units(model)),
    figure(`${percent(asset.rul_band.confidence)} band`, bandEnds(asset.rul_band)),
    figure(`Fails within ${integer(horizon)}`, percent(asset.failure_probability)),
    asset.cycle === null ? figure("Age", "Unknown") : figure("Age", integer(asset.cycle), units(model)),
  );
  const warnings = asset.warnings.map((warning) =>
    html("li", {}, html("span", { class: "tag" }, warningName(warning)), " ", warning.message),
  );
  return html(
    "div",
    {},
    figures,
    html("p", { class: "quiet" }, `Chance of each state: ${chances.join(" · ")}`),
    warnings.length > 0 && html("ul", { class: "warnings", "aria-label": "Warnings" }, warnings),
  );
}

byId("close-asset").addEventListener("click", closeAsset);
dialog.addEventListener("cancel", activity.cancel);
// The dialog's children fill it, so a press on the dialog itself is one on its backdrop.
dialog.addEventListener("mousedown", (event) => {
  if (event.target !== dialog) return;
  event.preventDefault();
  closeAsset();
});
