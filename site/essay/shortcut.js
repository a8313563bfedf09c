// The r_id slider. Each stop is a run of the atlas.

import { embedded, percent, setBar } from "./common.js";

export function shortcut(figure) {
  const stops = embedded("stops"), slider = figure.querySelector("input"), points = figure.querySelectorAll("use");
  slider.ariaValueText = stops.at(-1).r_id;
  slider.oninput = () => {
    const stop = stops[slider.value];
    slider.ariaValueText = `${stop.r_id}: ${percent(stop.acc_id)} before the shift, and ${percent(stop.acc_ood_id_head)} after it`;
    figure.querySelector(".slider b").textContent = stop.r_id;
    figure.querySelector("img").src = stop.images;
    for (const name of ["mismatched", "same_color", "same_shape"]) figure.querySelector(`#${name}`).textContent = percent(stop[name]);
    setBar(figure.querySelector("#before"), stop.acc_id);
    setBar(figure.querySelector("#after"), stop.acc_ood_id_head);
    stop.points.forEach(([x, y], i) => { points[i].style.translate = `${x}px ${y}px`; });
  };
}
