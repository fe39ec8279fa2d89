// The form on an asset's page that records an overhaul, a failure or a replaced sensor.

import { byId, html } from "./dom.js";
import { given } from "./view.js";
import { byDays } from "./words.js";

const form = byId("event-form");
const { kind, channel, at, restart } = form.elements;

export function resetForm(model) {
  form.reset();
  const sensors = model.channels.filter(({ role }) => role === "sensor");
  channel.replaceChildren(...sensors.map(({ name }) => html("option", { value: name }, name)));
  if (model.period_seconds) {
    const now = new Date(Date.now() - 60_000 * new Date().getTimezoneOffset()).toISOString();
    at.type = byDays(model) ? "date" : "datetime-local";
    at.value = now.slice(0, byDays(model) ? 10 : 16);
    at.max = byDays(model) ? at.value : `${now.slice(0, 10)}T23:59`;
  } else Object.assign(at, { type: "number", min: 0, max: "", step: "any", placeholder: "The newest" });
  at.required = Boolean(model.period_seconds);
  byId("event-when").textContent = model.period_seconds
    ? "When"
    : `At which ${model.cycle_column ?? "cycle"}`;
  showFields();
}

function showFields() {
  channel.closest("label").hidden = kind.value !== "sensor_replaced";
  restart.closest("label").hidden = kind.value === "sensor_replaced" || at.type !== "number";
}

/** `record` is given the event, without its asset. */
export function onEvent(record) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const shown = (field) => !field.closest("label").hidden;
    const when = {
      date: () => ({ time: at.value }),
      "datetime-local": () => ({ time: new Date(at.value).toISOString() }),
      number: () => ({ cycle: at.value && at.valueAsNumber }),
    }[at.type]();
    const more = { channel: shown(channel) && channel.value, restart: shown(restart) && restart.checked };
    record(given({ kind: kind.value, ...when, ...more }));
  });
}

kind.addEventListener("change", showFields);
