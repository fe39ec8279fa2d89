// What is on show, kept in the URL's fragment, which a browser sends to no server.
// Its names: file, state, q, sort, descending, page, horizon, asset, and the hints for reading a file.

export const currentView = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** Without those that are null, false or empty. */
export const given = (values) =>
  Object.fromEntries(Object.entries(values).filter(([, value]) => value || value === 0));

/** `replace` adds no step to the history, as for each letter typed. `quietly` only corrects the URL. */
export function goTo(view, { replace = false, quietly = false } = {}) {
  const fragment = new URLSearchParams(given(view)).toString();
  const url = location.pathname + (fragment && `#${fragment}`);
  history[replace || fragment === location.hash.slice(1) ? "replaceState" : "pushState"](null, "", url);
  if (!quietly) dispatchEvent(new PopStateEvent("popstate"));
}

export const change = (changes, options) => goTo({ ...currentView(), ...changes }, options);

export const PAGE = 100;

export const offsetOf = ({ page }) => PAGE * (Math.max(1, Number.parseInt(page) || 1) - 1);

/** Until the user sets one, it lies inside the critical state, where it tells those assets apart. */
export function horizonOf({ horizon }, { thresholds }) {
  const asked = Number.parseInt(horizon);
  return asked >= 0 ? Math.min(asked, thresholds.healthy) : Math.ceil(0.6 * thresholds.critical);
}
