// Saying which of a file's columns were used, and letting the user settle how it is read.

import { byId, html } from "./dom.js";
import { change, given } from "./view.js";
import { HINTS } from "./words.js";

const [panel, form] = [byId("hints"), byId("hints-form")];

export const hintsIn = (view) =>
  given(Object.fromEntries(Object.keys(HINTS).map((name) => [name, view[name]])));

export const hideHints = () => (panel.hidden = true);

export function showUsage(view, { asset, cycle, channels, unused, missing }) {
  const assets = asset ? `Assets by “${asset}”` : "No asset column was found, so the file is one asset";
  const order = cycle ? `ordered by “${cycle}”` : "in the order of its rows";
  const lists = Object.entries({ Channels: channels, "Not used": unused, Missing: missing });
  const rest = lists
    .filter(([, names]) => names.length)
    .map(([kind, names]) => `${kind}: ${names.join(", ")}.`);
  show(view, `${assets}, ${order}`, rest.join(" "), [asset, cycle, ...unused]);
  byId("fleet-heading").after(panel);
  panel.open = !asset && !view.asset_column && unused.length > 0;
}

/** The column that the service is in doubt of is filled in, since it is the likely answer. */
export function askAbout(view, { field, channel }) {
  const likely = channel && Object.hasOwn(HINTS, field) && { [field]: channel };
  show({ ...view, ...likely }, "Say how to read the file", "", [channel]);
  byId("activity").after(panel);
  panel.open = true;
}

function show(view, summary, usage, columns) {
  byId("hints-summary").textContent = summary;
  byId("usage").textContent = usage;
  const choices = [...columns.filter(Boolean), "none"];
  byId("file-columns").replaceChildren(...choices.map((value) => html("option", { value })));
  for (const name of Object.keys(HINTS)) form.elements[name].value = view[name] ?? "";
  panel.hidden = false;
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  change({ ...Object.fromEntries(new FormData(form)), page: null });
});
