// The states, most urgent first. Each has a name and a shape as well as a colour.

import { html, svg } from "./dom.js";

const SQUARE = "M1 1h10v10H1z";

// An asset without an answer may be in any state, so it comes right after the critical ones.
export const STATES = {
  critical: { rank: 0, name: "Critical", shape: "M6 .5 12 11H0z" },
  unscored: { rank: 1, name: "Not scored", shape: "M2 0l4 4 4-4 2 2-4 4 4 4-2 2-4-4-4 4-2-2 4-4-4-4z" },
  degrading: { rank: 2, name: "Degrading", shape: "M6 0l6 6-6 6-6-6z" },
  healthy: { rank: 3, name: "Healthy", shape: "M6 1a5 5 0 1 0 0 10A5 5 0 0 0 6 1z" },
  failed: { rank: 4, name: "Failed", shape: SQUARE },
  overhauled: { rank: 4, name: "Overhauled", shape: SQUARE },
  retired: { rank: 4, name: "Retired", shape: SQUARE },
};
const SILENT = { name: "Silent", shape: "M1.5 1h3v10h-3zm6 0h3v10h-3z" }; // an asset in any state may be

export const PREDICTED = ["critical", "degrading", "healthy"];
export const WATCHED = ["critical", "unscored", "degrading", "healthy"];
export const ENDED = ["failed", "overhauled", "retired"];

export function badge(state) {
  const { name, shape } = STATES[state] ?? SILENT;
  const mark = svg("svg", { viewBox: "0 0 12 12", "aria-hidden": true }, svg("path", { d: shape }));
  return html("span", { class: `badge ${state}` }, mark, name);
}
