// Calls to the service. URLs are relative, so the console works under a path prefix.
// `task` is {signal, report}, from activity.js, and an `unattended` one never asks for the key.
// What is thrown has a message fit to show.

import { askForKey, authorization } from "./key.js";

export class ServiceError extends Error {
  constructor(status, problem) {
    super(problem?.message ?? `The service answered with status ${status}. Try again, or check its log.`);
    Object.assign(this, { status, problem });
  }
}

/** The reply's JSON, or its text if it is CSV. `body` is a Blob, or anything else to be sent as JSON. */
export async function call(method, path, task, parameters = {}, body = null) {
  const query = new URLSearchParams(
    Object.entries(parameters).flatMap(([name, value]) => [value].flat().map((each) => [name, each])),
  ).toString();
  for (;;) {
    const reply = await send(method, path + (query && `?${query}`), body, task);
    if (reply.status === 200) {
      const isCsv = reply.getResponseHeader("Content-Type")?.startsWith("text/csv");
      return isCsv ? reply.responseText : readJson(reply.responseText);
    }
    if (reply.status !== 401) throw new ServiceError(reply.status, problemIn(reply.responseText));
    if (task.unattended || !(await askForKey())) {
      throw new Error("This service needs an API key. Try again to enter it.");
    }
  }
}

/** XMLHttpRequest, because fetch does not report an upload's progress. */
function send(method, url, body, { signal, report }) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const request = new XMLHttpRequest();
    const isFile = body instanceof Blob;
    request.open(method, url);
    if (authorization()) request.setRequestHeader("Authorization", authorization());
    if (body)
      request.setRequestHeader("Content-Type", isFile ? "application/octet-stream" : "application/json");
    if (isFile)
      request.upload.onprogress = ({ loaded, total }) => report(loaded < total ? loaded / total : null);
    request.onload = () => resolve(request);
    request.onerror = () =>
      reject(new Error("The service cannot be reached. Check that it is running, and try again."));
    request.onabort = () => reject(signal.reason);
    signal.addEventListener("abort", () => request.abort());
    request.send(isFile || !body ? body : JSON.stringify(body));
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
