// A place on the page that shows one task's progress, or why it failed.

import { html } from "./dom.js";

export function createActivity(place) {
  let controller = new AbortController();

  function cancel() {
    controller.abort();
    place.replaceChildren();
  }

  /** Runs `work({signal, report})` in place of any earlier task, whose late reply is then never shown. */
  async function run(label, work) {
    cancel();
    controller = new AbortController();
    const { signal } = controller;
    const text = html("span", { role: "status" }, `${label}…`);
    const bar = html("progress", { "aria-label": label });
    const stop = html("button", {}, "Cancel");
    stop.addEventListener("click", cancel);
    place.append(html("div", { class: "working" }, text, bar, stop));

    // `sent` is the share of the upload that has gone, or null while the service works.
    const report = (sent) => (sent === null ? bar.removeAttribute("value") : (bar.value = sent));
    try {
      await work({ signal, report });
      if (!signal.aborted) place.replaceChildren();
    } catch (error) {
      if (signal.aborted) return;
      place.replaceChildren(html("p", { class: "problem", role: "alert" }, error.message));
      place.scrollIntoView({ block: "nearest" });
    }
  }

  return { run, cancel };
}
