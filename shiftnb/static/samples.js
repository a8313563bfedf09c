// The data on each side of the shift: a few images of each class, beside the counts.

import { pending } from "./data.js";
import { count, h, spaced, sum } from "./dom.js";

const MOST_SHOWN = 8; // rows or columns of a table

// Decoding a long data URL for every thumbnail is slow, so each sheet becomes one short blob URL.
const sheetURLs = new Map();
function sheetURL({ url }) {
  if (!sheetURLs.has(url)) {
    const [, type, base64] = url.match(/^data:(.*?);base64,(.*)$/);
    sheetURLs.set(url, URL.createObjectURL(new Blob([Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))], { type })));
  }
  return sheetURLs.get(url);
}

export function thumbnail(sheet, index, width) {
  const height = Math.round((width * sheet.height) / sheet.width);
  const image = h("span", { class: "sn-image" });
  Object.assign(image.style, {
    width: `${width}px`, height: `${height}px`, backgroundImage: `url(${sheetURL(sheet)})`,
    backgroundSize: `${20 * width}px auto`,
    backgroundPosition: `${-(index % 20) * width}px ${-Math.floor(index / 20) * height}px`,
  });
  return image;
}

export function samples(view, title, side) {
  const { data } = view, absent = pending(view) ? "Drawing…" : "No data has been made at this r_id.";
  if (!side) return h("div", {}, h("h3", {}, title), h("p", { class: "sn-note" }, absent));
  const [target, shortcut] = data.labels;
  const used = (names, total) => [...names.keys()].filter(total);
  const allRows = used(data.classes[target], (row) => sum(side.table[row]));
  const allColumns = used(data.classes[shortcut], (column) => sum(side.table.map((row) => row[column])));
  const [rows, columns] = [allRows.slice(0, MOST_SHOWN), allColumns.slice(0, MOST_SHOWN)];
  const images = (row) => [...side.labels[target].keys()].filter((i) => side.labels[target][i] === row).slice(0, 7);
  const cell = (row, column) => {
    const n = side.table[row][column];
    const element = h("td", { class: "sn-count" }, count(n));
    element.style.background = `rgb(63 136 197 / ${(0.55 * n) / sum(side.table[row])})`;
    return element;
  };
  const table = h("table", {},
    h("tr", {}, h("th", { colspan: 2 }, h("h3", {}, title)),
      columns.map((column) => h("th", { scope: "col", title: shortcut }, spaced(data.classes[shortcut][column])))),
    rows.map((row) => h("tr", {},
      h("th", { scope: "row" }, spaced(data.classes[target][row])),
      h("td", { class: "sn-strip" }, side.sheet && h("div", {}, images(row).map((i) => thumbnail(side.sheet, i, 28)))),
      columns.map((column) => cell(row, column)))));
  const cut = rows.length < allRows.length || columns.length < allColumns.length;
  const note = `A corner of ${allRows.length} classes by ${allColumns.length} values of ${spaced(shortcut)}.`;
  return h("div", { class: "sn-side", tabindex: 0, role: "group", "aria-label": title }, table, cut && h("p", { class: "sn-note" }, note));
}
