// The page that is shown when there is no fleet: how to send the first readings, and trying a file.

import { byId, html } from "./dom.js";
import { authorization } from "./key.js";
import { mebibytes } from "./words.js";

export function describeModel(model) {
  const columns = [
    { name: model.asset_column ?? "asset", description: "The asset's id" },
    {
      name: model.cycle_column ?? "cycle",
      description: model.period_seconds ? "Date and time" : "The asset's age",
    },
    ...model.channels,
  ];
  const key = authorization() && ' -H "Authorization: Bearer $KEY"';
  byId("model").textContent = `Model ${model.name} · ${model.version}`;
  byId("size-limit").textContent = `, up to ${mebibytes(model.limits.body_bytes)}`;
  byId("command").textContent = `curl ${new URL("readings", location)}${key} --data-binary @fleet.csv`;
  byId("columns").replaceChildren(...columns.map(describeColumn));
  byId("expected").hidden = false;
}

function describeColumn({ name, description, unit }) {
  return html(
    "div",
    {},
    html("dt", {}, name),
    html("dd", {}, [description, unit].filter(Boolean).join(", ")),
  );
}

export function showStart({ empty = false } = {}) {
  byId("fleet").hidden = true;
  byId("start").hidden = false;
  byId("empty").hidden = !empty;
  byId("trying").hidden = empty;
  document.title = "Wearline";
}

export function onFiles(open) {
  for (const id of ["choose", "choose-another"])
    byId(id).addEventListener("click", () => byId("file").click());
  byId("file").addEventListener("change", ({ target }) => {
    if (target.files.length) open([...target.files]);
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
    open([...event.dataTransfer.files]);
  });
}
