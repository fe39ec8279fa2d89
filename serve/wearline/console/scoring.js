// From a file to a scored fleet: {source, model, horizon, assets}.
// An asset is the service's reply, with a `name` to show, and the state "unscored" if it is an error.

import { getModel, getSample, postFile, ServiceError } from "./api.js";
import { integer, mebibytes } from "./words.js";

const UPLOAD = "upload"; // what the service calls a posted file, and the one asset of a file without ids
const MODEL_CHANGED = "The service's model has changed. Open the file again.";
const USE_THE_COMMAND = "Score it on the command line with “wearline score FILE”.";

/** The bytes are copied, so that an asset's charts match the table even if the file is then rewritten. */
export async function readFile(file, model) {
  const limit = model.limits.body_bytes;
  if (file.size > limit) {
    const sizes = `${file.name} is ${mebibytes(file.size)}, and the service takes ${mebibytes(limit)}.`;
    throw new Error(`${sizes} ${USE_THE_COMMAND}`);
  }
  if (/\.(gz|parquet|xls[xm]?|ods)$/i.test(file.name)) {
    throw new Error(
      `The console reads plain text such as CSV, which ${file.name} is not. ${USE_THE_COMMAND}`,
    );
  }
  try {
    return { name: file.name, bytes: new Blob([await file.arrayBuffer()]) };
  } catch {
    throw new Error(`${file.name} cannot be read. Choose a file, not a folder, that you may open.`);
  }
}

export async function readSample(task) {
  return { name: "Synthetic sample fleet", bytes: new Blob([await getSample(task)]) };
}

export async function scoreFleet(source, model, horizon, task) {
  const items = await post(source, model, { horizon }, task);
  const withoutIds = items.length === 1 && items[0].asset_id === UPLOAD;
  const assets = items.map((item, place) => ({
    ...item,
    place,
    name: withoutIds ? source.name : (item.asset_id ?? ""),
    ...(item.error && { state: "unscored", reason: naming(source, item.error.message), warnings: [] }),
  }));
  return { source, model, horizon, assets, withoutIds };
}

/** The service keeps nothing, so the file goes again, with the asset's id. */
export async function explainAsset({ source, model }, asset, task) {
  const [item] = await post(source, model, { asset_id: asset.asset_id, explain: true, trend: true }, task);
  if (item.error) throw new Error(naming(source, item.error.message));
  return item;
}

/** The service's CSV has a header, then a record for each asset. These assets' are kept, in their order. */
export async function fleetCsv({ source, model, horizon, withoutIds }, assets, task) {
  const named = withoutIds && { asset_id: source.name.slice(0, model.limits.id_characters) };
  const text = await postFile(source.bytes, { horizon, format: "csv", ...named }, task);
  if ((await getModel(task)).version !== model.version) throw new Error(MODEL_CHANGED);
  const [header, ...records] = text.match(/(?:"[^"]*"|[^"\n])+/g);
  const lines = [header, ...assets.map((asset) => records[asset.place]), ""];
  // Without a byte-order mark, Excel does not read the file as UTF-8.
  return new Blob(["\ufeff", lines.join("\r\n")], { type: "text/csv" });
}

async function post(source, model, options, task) {
  const items = await postFile(source.bytes, options, task).catch((error) => {
    throw error instanceof ServiceError ? new Error(reword(error, source, model)) : error;
  });
  if (items.some((item) => !item.error && item.model.version !== model.version)) throw new Error(MODEL_CHANGED);
  return items;
}

/** Some of the service's messages are advice for a program, not for someone who has a file. */
function reword({ status, code, message }, source, model) {
  if (code === "batch_too_large") {
    return `${source.name} has over ${integer(model.limits.batch_items)} assets. ${USE_THE_COMMAND}`;
  }
  if (status === 413) return `${source.name} is too large for the service. ${USE_THE_COMMAND}`;
  // The service recognises JSON by its start, and then refuses the query.
  if (code === "unknown_field") return `${source.name} looks like JSON. Save the readings as CSV.`;
  return naming(source, message);
}

const naming = (source, message) =>
  message.startsWith(UPLOAD) ? source.name + message.slice(UPLOAD.length) : message;
