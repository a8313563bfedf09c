// Sprites, drawn as shiftnb.datasets.sprites draws them: by looking up each pixel's distance to the outline.

import { embedded, load, once } from "./common.js";

export const { shapes: SHAPES, paints: PAINTS, reach: REACH } = embedded("drawing");
export const SIDE = 32, AREA = SIDE * SIDE;

const distances = once(async () => new Float32Array(await (await load("shapes.bin")).arrayBuffer()));

// For rows of (shape, scale, angle, x, y, color), images of N×3×32×32 from 0 to 1.
export async function render(rows) {
  const fields = await distances(), points = Math.sqrt(fields.length / SHAPES.length);
  const onGrid = (at) => ((Math.min(1, Math.max(-1, at)) + 1) / 2) * (points - 1.000001);
  const images = new Float32Array(rows.length * 3 * AREA);
  rows.forEach(([shape, scale, angle, centerX, centerY, color], n) => {
    const cos = Math.cos(angle) / (scale * REACH), sin = Math.sin(angle) / (scale * REACH);
    for (let pixel = 0; pixel < AREA; pixel++) {
      const x = (pixel % SIDE) + 0.5 - centerX, y = Math.floor(pixel / SIDE) + 0.5 - centerY;
      const u = onGrid(cos * x - sin * y), v = onGrid(sin * x + cos * y), across = u - Math.floor(u), down = v - Math.floor(v);
      const corner = (shape * points + Math.floor(v)) * points + Math.floor(u);
      const above = fields[corner] * (1 - across) + fields[corner + 1] * across;
      const below = fields[corner + points] * (1 - across) + fields[corner + points + 1] * across;
      const covered = Math.round(255 * Math.min(1, Math.max(0, 0.5 - scale * (above * (1 - down) + below * down)))) / 255;
      for (let channel = 0; channel < 3; channel++) images[(3 * n + channel) * AREA + pixel] = covered * PAINTS[color][channel];
    }
  });
  return images;
}

// Put an image on a canvas of its size. It has three channels, or one.
export function paint(canvas, image) {
  const picture = new ImageData(canvas.width, canvas.height), area = canvas.width * canvas.height;
  picture.data.set(picture.data.map((_, i) => (i % 4 === 3 ? 255 : 255 * image[((i % 4) * area + (i >> 2)) % image.length])));
  canvas.getContext("2d").putImageData(picture, 0, 0);
}
