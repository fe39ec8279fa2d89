// The stored fleet, a page at a time. The service filters, sorts and counts.

import { call } from "./api.js";
import { ENDED, WATCHED } from "./states.js";
import { given, horizonOf, offsetOf, PAGE } from "./view.js";
import { plainly } from "./words.js";

const SORTS = {
  state: "urgency",
  asset: "asset_id",
  rul: "rul",
  due: "due",
  since: "critical_since",
  seen: "last_seen",
};

/** A fleet as fleet.js shows it. An `overview` that is still good saves working it out again. */
export async function liveFleet(view, model, task, overview = null) {
  const horizon = horizonOf(view, model);
  const wanted = {
    horizon,
    state: states(view),
    ...given({ q: view.q?.trim(), silent: view.state === "silent", descending: Boolean(view.descending) }),
    sort: Object.hasOwn(SORTS, view.sort) ? SORTS[view.sort] : "urgency",
  };
  const [whole, { total, items }] = await Promise.all([
    overview?.horizon === horizon ? overview : call("GET", "fleet", task, { horizon }),
    call("GET", "assets", task, { ...wanted, limit: PAGE, offset: offsetOf(view) }),
  ]);
  const path = (name) => `assets/${encodeURIComponent(name)}`;
  const get = async (name, task, more) =>
    shown(await call("GET", path(name), task, { horizon, ...more }), model);
  return {
    ...whole,
    overview: whole,
    live: true,
    title: "Live fleet",
    model,
    total,
    assets: items.map((item) => shown(item, model)),
    sortable: Object.keys(SORTS),
    find: get,
    explain: (name, task) => get(name, task, { explain: true, trend: true }),
    csv: (task) => call("GET", "assets", task, { ...wanted, format: "csv" }),
  };
}

/** Assets whose life has ended are out of the ranking, but a search finds them. */
function states({ state, q }) {
  if (WATCHED.includes(state)) return [state];
  if (state === "ended") return ENDED;
  return q ? [] : WATCHED;
}

function shown(item, model) {
  return {
    warnings: [],
    ...item,
    name: item.asset_id,
    chance: model.period_seconds ? item.failure_probability_from_today : item.failure_probability,
    since: item.critical_since ?? item.alert_since,
    seen: item.time ?? item.last_seen,
    reason: item.error && plainly(item.error.message),
  };
}

export async function recordEvent(event, task) {
  const [{ error }] = (await call("POST", "events", task, {}, [event])).items;
  if (error) throw new Error(plainly(error.message));
}

export const undoEvent = (id, task) => call("DELETE", `events/${encodeURIComponent(id)}`, task);
