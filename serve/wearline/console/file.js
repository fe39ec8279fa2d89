// A file that is tried: reading it, having it scored, and showing the result as a fleet.
// A source is {key, name, bytes}. Nothing is recorded, except by `storeFile`.

import { call, ServiceError } from "./api.js";
import { columnsFor } from "./columns.js";
import { hintsIn } from "./hints.js";
import { kept } from "./kept.js";
import { STATES, WATCHED } from "./states.js";
import { horizonOf, offsetOf, PAGE } from "./view.js";
import { integer, mebibytes, plainly, warningName } from "./words.js";

export const SAMPLE = "sample";
const UPLOAD = "upload"; // what the service calls a posted file, and the one asset of a file without ids
const MODEL_CHANGED = "The service's model has changed. Reload this page.";
const USE_THE_COMMAND = "Score it on the command line with “wearline score FILE”.";
const collator = new Intl.Collator("en", { numeric: true });

/** The bytes are copied, so that an asset's charts match the table even if the file is then rewritten. */
export async function readFile(file, model) {
  const limit = model.limits.body_bytes;
  if (file.size > limit) {
    const sizes = `${file.name} is ${mebibytes(file.size)}, and the service takes ${mebibytes(limit)}.`;
    throw new Error(`${sizes} ${USE_THE_COMMAND}`);
  }
  if (/\.(gz|parquet|xls|ods)$/i.test(file.name)) {
    throw new Error(`The console reads CSV and xlsx, which ${file.name} is not. ${USE_THE_COMMAND}`);
  }
  try {
    return { key: Date.now().toString(36), name: file.name, bytes: new Blob([await file.arrayBuffer()]) };
  } catch {
    throw new Error(`${file.name} cannot be read. Choose a file, not a folder, that you may open.`);
  }
}

/** Views that are alike in this show the same scores. */
export const scoringOf = (view, model) => JSON.stringify([view.file, hintsIn(view), horizonOf(view, model)]);

export async function scoreFile(view, model, task) {
  const source =
    view.file === SAMPLE
      ? { name: "Synthetic sample fleet", bytes: new Blob([await call("GET", "sample.csv", task)]) }
      : await kept(view.file);
  const file = { source, model, hints: hintsIn(view), horizon: horizonOf(view, model) };
  const { items, columns, counts, expected_failures } = await score(file, {}, task);
  const withoutIds = items.length === 1 && items[0].asset_id === UPLOAD;
  const assets = items.map((item, place) => ({ ...shown(item, source, withoutIds), place }));
  const named = withoutIds && { asset_id: source.name.slice(0, model.limits.id_characters) };
  return {
    ...file,
    scoring: scoringOf(view, model),
    assets: assets.sort(byUrgency),
    columns,
    counts,
    expected_failures,
    named,
  };
}

function shown(item, source, withoutIds) {
  return {
    warnings: [],
    ...item,
    name: withoutIds ? source.name : (item.asset_id ?? ""),
    state: item.state ?? (item.error.code === "life_ended" ? "failed" : "unscored"),
    chance: item.failure_probability,
    since: item.critical_since,
    seen: item.time,
    reason: item.error && naming(source, item.error.message),
  };
}

function byUrgency(a, b) {
  const byState = STATES[a.state].rank - STATES[b.state].rank;
  return byState || (a.rul ?? 0) - (b.rul ?? 0) || collator.compare(a.name, b.name);
}

/** A fleet as fleet.js shows it. */
export function fileFleet(file, view) {
  const { source, model, horizon, assets, counts, expected_failures } = file;
  const fleet = {
    file,
    title: source.name,
    model,
    horizon,
    counts,
    expected_failures,
    unknown: counts.unscored,
  };
  const columns = columnsFor({ ...fleet, assets });
  const matching = sorted(filtered(assets, view), columns, view);

  function find(name) {
    const asset = assets.find((each) => each.name === name);
    if (!asset) throw new Error(`${source.name} has no such asset.`);
    return asset;
  }

  /** The service keeps nothing, so the file goes again, with the asset's id. */
  async function explain(name, task) {
    const asked = { asset_id: find(name).asset_id, explain: true, trend: true };
    return shown((await score(file, asked, task)).items[0], source, file.named);
  }

  /** The service's CSV has a header, then a record for each asset. Those that match are kept, in order. */
  async function csv(task) {
    const text = await score(file, { format: "csv", ...file.named }, task);
    if ((await call("GET", "model", task)).version !== model.version) throw new Error(MODEL_CHANGED);
    const [header, ...records] = text.match(/(?:"[^"]*"|[^"\n])+/g);
    return [header, ...matching.map((asset) => records[asset.place]), ""].join("\r\n");
  }

  const page = matching.slice(offsetOf(view), offsetOf(view) + PAGE);
  const sortable = columns.map(({ id }) => id);
  return { ...fleet, columns, sortable, total: matching.length, assets: page, find, explain, csv };
}

function filtered(assets, { state, q = "" }) {
  const query = q.trim().toLowerCase();
  const text = ({ name, state, reason, warnings }) =>
    [name, STATES[state].name, reason, ...warnings.map(warningName)].join("\n").toLowerCase();
  const inState = (asset) => {
    if (WATCHED.includes(state)) return asset.state === state;
    return state === "ended" ? asset.state === "failed" : query || asset.state !== "failed";
  };
  return assets.filter((asset) => inState(asset) && (!query || text(asset).includes(query)));
}

/** Ties stay in order of urgency. An asset that was not scored leads, rather than sink out of sight. */
function sorted(assets, columns, { sort, descending }) {
  const { value, ofEveryAsset } = columns.find(({ id }) => id === sort) ?? columns[1];
  const leading = ofEveryAsset ? [] : assets.filter((asset) => asset.error);
  const rest = assets.filter((asset) => ofEveryAsset || !asset.error);
  const compare = (a, b) => {
    if (a == null || b == null) return (a == null) - (b == null);
    return (descending ? -1 : 1) * (typeof a === "string" ? collator.compare(a, b) : a - b);
  };
  return leading.concat(rest.sort((a, b) => compare(value(a), value(b))));
}

export const storeFile = (file, replace, task) => post(file, "readings", { ...file.named, replace }, task);

async function score(file, options, task) {
  const reply = await post(file, "predict/batch", { horizon: file.horizon, ...options, record: false }, task);
  const stale = reply.items?.some((item) => !item.error && item.model.version !== file.model.version);
  if (stale) throw new Error(MODEL_CHANGED);
  return reply;
}

const post = ({ source, model, hints }, path, options, task) =>
  call("POST", path, task, { ...hints, ...options }, source.bytes).catch((error) => {
    if (error instanceof ServiceError) error.message = reword(error, source, model);
    throw error;
  });

/** Some of the service's messages are advice for a program, not for someone who has a file. */
function reword({ status, problem, message }, source, model) {
  if (problem?.code === "batch_too_large") {
    return `${source.name} has over ${integer(model.limits.batch_items)} assets. ${USE_THE_COMMAND}`;
  }
  if (status === 413) return `${source.name} is too large for the service. ${USE_THE_COMMAND}`;
  // The service recognises JSON by its start, and then refuses the query.
  if (problem?.code === "unknown_field") return `${source.name} looks like JSON. Save the readings as CSV.`;
  return naming(source, message);
}

const naming = (source, message) =>
  plainly(message).replace(/^(Cannot read )?upload\b/, (_, lead = "") => lead + source.name);
