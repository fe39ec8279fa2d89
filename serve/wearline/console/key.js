// Asking for the API key. It is held in memory only.

import { byId } from "./dom.js";

const dialog = byId("key");
let key = "";

byId("key-form").addEventListener("submit", (event) => {
  event.preventDefault();
  key = byId("key-input").value.trim();
  dialog.close("entered");
});

byId("key-cancel").addEventListener("click", () => dialog.close());

/** The Authorization header, if there is a key. A header holds bytes, so the key goes as UTF-8. */
export const authorization = () => key && `Bearer ${String.fromCharCode(...new TextEncoder().encode(key))}`;

/** Resolves to whether the user entered a key. */
export function askForKey() {
  byId("key-refused").hidden = !key;
  byId("key-input").value = key = "";
  dialog.returnValue = "";
  if (!dialog.open) dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "entered"), { once: true });
  });
}
