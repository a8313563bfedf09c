// Making elements. Children that are strings become text nodes, so no name is ever read as markup.

// JupyterLab takes the arrow keys for itself, unless an element opts out.
export const KEYS = { "data-lm-suppress-shortcuts": "true" };

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

export const h = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
export const text = (x, y, words, attributes = {}) => svg("text", { x, y, "text-anchor": "middle", ...attributes }, words);
export const line = (x1, y1, x2, y2, name) => svg("line", { x1, y1, x2, y2, class: name });

export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const mean = (values) => sum(values) / values.length;
export const scale = (from, to, low, high) => (value) => low + ((value - from) / (to - from || 1)) * (high - low);
export const count = (n) => n.toLocaleString("en-US");
// An r, as it would be typed: 0.995 stays whole, and 2/3 is 0.667.
export const ratio = (r) => (r === null ? "none" : String(Number(r.toFixed(String(r).length > 6 ? 3 : 4))));
// One of the user's names, such as art_painting.
export const spaced = (name) => String(name).replaceAll("_", " ");
export const percent = (fraction) => (100 * fraction).toFixed(1).replace(/^-(0\.0)$/, "$1").replace("-", "−");
