// Calls to the service. URLs are relative, so the console works under a path prefix.
// `task` is {signal, report}, from activity.js. What is thrown has a message fit to show.

import { askForKey, authorization } from "./key.js";

export class ServiceError extends Error {
  constructor(status, problem) {
    super(problem?.message ?? `The service answered with status ${status}. Try again, or check its log.`);
    this.status = status;
    this.code = problem?.code;
  }
}

export const getModel = async (task) => readJson(await call("model", null, task));

export const getSample = (task) => call("sample.csv", null, task);

/** A prediction or an error for each asset, or their CSV. It never records, so an old file pages nobody. */
export async function postFile(bytes, options, task) {
  const reply = await call(`predict/batch?${new URLSearchParams({ ...options, record: false })}`, bytes, task);
  return options.format === "csv" ? reply : readJson(reply).items;
}

async function call(url, body, task) {
  for (;;) {
    const { status, responseText } = await send(url, body, task);
    if (status === 200) return responseText;
    if (status !== 401) throw new ServiceError(status, problemIn(responseText));
    if (!(await askForKey())) throw new Error("This service needs an API key. Try again to enter it.");
  }
}

/** XMLHttpRequest, because fetch does not report an upload's progress. */
function send(url, body, { signal, report }) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const request = new XMLHttpRequest();
    request.open(body ? "POST" : "GET", url);
    if (authorization()) request.setRequestHeader("Authorization", authorization());
    if (body) request.setRequestHeader("Content-Type", "text/csv");
    request.upload.onprogress = ({ loaded, total }) => report(loaded < total ? loaded / total : null);
    request.onload = () => resolve(request);
    request.onerror = () =>
      reject(new Error("The service cannot be reached. Check that it is running, and try again."));
    request.onabort = () => reject(signal.reason);
    signal.addEventListener("abort", () => request.abort());
    request.send(body);
  });
}

function readJson(text) {
  try {
    return JSON.parse(text);
  } catch {
    throw new Error(
      "The reply did not come from Wearline. If a proxy wants you to sign in, reload this page.",
    );
  }
}

/** A proxy's error page holds none. */
function problemIn(text) {
  try {
    return JSON.parse(text).error;
  } catch {
    return undefined;
  }
}
