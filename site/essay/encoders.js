// The atlas' encoders, run by ONNX Runtime Web. Nothing is fetched until it is asked for.

import { load, once } from "./common.js";
import { AREA, SIDE } from "./sprites.js";

const runtime = once(async () => {
  const ort = await import("./ort.wasm.min.mjs");
  ort.env.wasm.numThreads = 1; // threads need headers that a static host does not send
  return ort;
});
const session = once(async (name) => {
  const [ort, model] = await Promise.all([runtime(), load(`${name}.onnx`)]);
  return ort.InferenceSession.create(await model.arrayBuffer());
});

// Each image's features, and the logits of the head that was fitted on ID data.
export async function run(name, images) {
  const n = images.length / (3 * AREA), { Tensor } = await runtime();
  const outputs = await (await session(name)).run({ images: new Tensor("float32", images, [n, 3, SIDE, SIDE]) });
  const rows = ({ data, dims: [, width] }) => Array.from({ length: n }, (_, i) => data.slice(i * width, (i + 1) * width));
  return { features: rows(outputs.features), logits: rows(outputs.logits) };
}
