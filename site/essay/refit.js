// The reader gives a new head some OOD labels, and it is fitted on each encoder's features.

import { breathe, FAILED, load, once, setBar } from "./common.js";
import { run } from "./encoders.js";
import { fitHead } from "./head.js";
import { paint, render, SHAPES, SIDE } from "./sprites.js";

const MOST_SHOWN = 10, BATCH = 50;
const sprites = once(async () => (await load("sprites.json")).json());
const known = { supervised: new Map(), simclr: new Map() }; // each sprite's features, once they have been read

async function featuresOf(name, rows) {
  const unread = rows.filter((row) => !known[name].has(row));
  for (let start = 0; start < unread.length; start += BATCH) {
    const batch = unread.slice(start, start + BATCH), { features } = await run(name, await render(batch));
    batch.forEach((row, i) => known[name].set(row, features[i]));
    await breathe();
  }
  return rows.map((row) => known[name].get(row));
}

async function accuracy(name, labeled) {
  const { test, penalty } = await sprites();
  const head = await fitHead(await featuresOf(name, labeled), labeled.map(([shape]) => shape), SHAPES.length, penalty);
  return (await featuresOf(name, test)).filter((features, i) => head(features) === test[i][0]).length / test.length;
}

async function labeledPicture(row) {
  const canvas = Object.assign(document.createElement("canvas"), { width: SIDE, height: SIDE }), card = document.createElement("span");
  paint(canvas, await render([row]));
  card.append(canvas, SHAPES[row[0]]);
  return card;
}

export function refit(figure) {
  const [status, strip] = figure.querySelector(".given").children, rows = [...figure.querySelectorAll("[data-labels]")];
  let draw = 0, queue = Promise.resolve();
  const fit = async (row) => {
    const { train, draws } = await sprites(), n = Number(row.dataset.labels), cells = [...row.querySelectorAll("td")];
    const labeled = draws[draw % draws.length].slice(0, n).map((i) => train[i]), count = n.toLocaleString("en-US");
    status.textContent = `Reading the sprites, and fitting two heads on ${count} labels…`;
    strip.replaceChildren(...await Promise.all(labeled.slice(0, MOST_SHOWN).map(labeledPicture)));
    for (const cell of cells) {
      setBar(cell, await accuracy(cell.dataset.encoder, labeled));
      cell.classList.add("fitted");
    }
    const [supervised, simclr] = cells.map((cell) => cell.querySelector("b").textContent);
    status.textContent = `With these ${count} labels${n > MOST_SHOWN ? ` (the first ${MOST_SHOWN} are shown)` : ""}: supervised ${supervised}, SimCLR ${simclr}.`;
  };
  const ask = (row) => {
    row.classList.add("asked");
    queue = queue.then(() => fit(row)).catch(() => { status.textContent = FAILED; }).then(() => row.classList.remove("asked"));
  };
  for (const row of rows) row.querySelector("button").onclick = () => ask(row);
  figure.querySelector("#redraw").onclick = () => {
    draw += 1;
    rows.slice(0, -1).forEach(ask); // the last has every sprite
  };
}
