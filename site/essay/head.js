// A linear head, as shiftnb.metrics.linear_probes fits it: logistic regression on standardized features, to convergence.

import { argmax, breathe, softmax } from "./common.js";

const TOLERANCE = 1e-7, MOST_STEPS = 2000, MEMORY = 30;

function dot(a, b) {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i] * b[i];
  return sum;
}

function addTo(target, factor, source) {
  for (let i = 0; i < target.length; i++) target[i] += factor * source[i];
  return target;
}

// A function that solves Mx = y, for M = XᵀX / 10n + penalty · I, by Cholesky's method. M is roughly the loss's curvature.
function solver(rows, penalty) {
  const columns = Array.from(rows[0], (_, j) => Float64Array.from(rows, (row) => row[j]));
  const lower = columns.map(() => new Float64Array(columns.length));
  lower.forEach((row, i) => {
    for (let j = 0; j <= i; j++) {
      const rest = dot(columns[i], columns[j]) / (10 * rows.length) - dot(row, lower[j]);
      row[j] = i === j ? Math.sqrt(rest + penalty) : rest / lower[j][j];
    }
  });
  return (y) => {
    const x = new Float64Array(y.length);
    lower.forEach((row, i) => { x[i] = (y[i] - dot(row, x)) / row[i]; });
    for (let i = x.length - 1; i >= 0; i--) {
      const value = x[i] / lower[i][i];
      addTo(x, -value, lower[i])[i] = value;
    }
    return x;
  };
}

// L-BFGS (Nocedal and Wright, Numerical Optimization, algorithm 7.4). `evaluate` gives a loss and its gradient.
// `precondition` divides by a guess at the curvature. Without it, features that move together need a thousand steps.
async function minimize(evaluate, precondition, size) {
  let at = new Float64Array(size), { loss, gradient } = evaluate(at);
  const past = []; // the latest steps, and the changes of gradient that they made, newest first
  for (let i = 0; i < MOST_STEPS && gradient.some((each) => Math.abs(each) > TOLERANCE); i++) {
    let direction = gradient.map((each) => -each);
    const shares = past.map(({ step, change, curvature }) => {
      const share = dot(step, direction) / curvature;
      addTo(direction, -share, change);
      return share;
    });
    const scale = past.length ? past[0].curvature / dot(past[0].change, precondition(past[0].change)) : 1;
    direction = precondition(direction).map((each) => scale * each);
    for (let k = past.length - 1; k >= 0; k--) addTo(direction, shares[k] - dot(past[k].change, direction) / past[k].curvature, past[k].step);
    let length = 2, next, reached;
    do {
      length /= 2;
      reached = evaluate((next = addTo(at.slice(), length, direction)));
    } while (reached.loss > loss + 1e-4 * length * dot(gradient, direction) && length > 1e-9);
    const step = addTo(next.slice(), -1, at), change = addTo(reached.gradient.slice(), -1, gradient);
    if (dot(step, change) > 0) past.unshift({ step, change, curvature: dot(step, change) });
    past.splice(MEMORY);
    [at, { loss, gradient }] = [next, reached];
    await breathe();
  }
  return at;
}

// A function from features to their standard scores, with a 1 at the end for the bias.
function standardizer(features) {
  const width = features[0].length, mean = new Float64Array(width), variance = new Float64Array(width);
  for (const row of features) addTo(mean, 1 / features.length, row);
  for (const row of features) addTo(variance, 1 / features.length, mean.map((each, j) => (row[j] - each) ** 2));
  const spread = variance.map((each) => (each > 1e-24 ? Math.sqrt(each) : 1));
  return (row) => {
    const scores = new Float64Array(width + 1).fill(1);
    for (let j = 0; j < width; j++) scores[j] = (row[j] - mean[j]) / spread[j];
    return scores;
  };
}

// A function from features to a class.
export async function fitHead(features, labels, nClasses, penalty) {
  const standard = standardizer(features), rows = features.map(standard), width = rows[0].length;
  const byClass = (flat) => Array.from({ length: nClasses }, (_, k) => flat.subarray(k * width, (k + 1) * width));
  const evaluate = (flat) => {
    const gradient = flat.map((weight, j) => ((j + 1) % width ? penalty * weight : 0)); // the bias has no penalty
    const weights = byClass(flat), pulls = byClass(gradient);
    let loss = dot(gradient, flat) / 2;
    rows.forEach((row, i) => {
      const shares = softmax(weights.map((each) => dot(each, row)));
      loss -= Math.log(shares[labels[i]]) / rows.length;
      shares.forEach((share, k) => addTo(pulls[k], (share - (k === labels[i])) / rows.length, row));
    });
    return { loss, gradient };
  };
  const solve = solver(rows, penalty), precondition = (flat) => Float64Array.from(byClass(flat).flatMap((each) => [...solve(each)]));
  const weights = byClass(await minimize(evaluate, precondition, nClasses * width));
  return (row) => {
    const scores = standard(row);
    return argmax(weights.map((each) => dot(each, scores)));
  };
}
