// The last file that was tried, kept in this browser so that a reload can show it again.

let last = null;

const settled = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

/** A browser that forbids storage only loses the file on a reload. */
async function stored(act) {
  try {
    const opening = indexedDB.open("wearline");
    opening.onupgradeneeded = () => opening.result.createObjectStore("file");
    return await settled(act((await settled(opening)).transaction("file", "readwrite").objectStore("file")));
  } catch {
    return undefined;
  }
}

/** `source` is {key, name, bytes}, or null to forget the file. */
export function keep(source) {
  last = source;
  return stored((files) => (source ? files.put(source, "last") : files.clear()));
}

export async function kept(key) {
  last ??= await stored((files) => files.get("last"));
  if (last?.key !== key) throw new Error("This browser no longer has that file. Choose it again.");
  return last;
}
