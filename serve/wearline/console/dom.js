// Building elements. A child that is a string becomes a text node, so a file's text is never parsed.

export const byId = (id) => document.getElementById(id);

export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Children may be nested in arrays. One that is null, false or empty is skipped. */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

/** An entry of a list of the class "figures". */
export const figure = (label, value, unit) =>
  html("div", {}, html("dt", {}, label), html("dd", {}, html("strong", {}, value), unit && ` ${unit}`));
