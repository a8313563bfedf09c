// The explorer, put together. `model` is anywidget's in a notebook, and page.js's on a saved page.

function column(chooser, pick, live) {
  const [total, fall, method] = [h("p", { class: "sn-equation" }), h("div"), h("span")];
  const layout = scatter("The features", pick), heads = scatter("The heads' margins", pick);
  const element = h("section", { class: "sn-column" },
    h("header", {}, chooser, total), fall,
    h("div", { class: "sn-scatters" },
      h("figure", {}, h("figcaption", {}, h("b", {}, "The features"), h("i", {}, ", "), method), layout.element),
      h("figure", {}, h("figcaption", {}, h("b", {}, "The two heads"), h("i", {}, ", "), "after the shift"),
        h("div", { class: "sn-axes" }, h("span", {}, "wrong ← new head → right"), heads.element, h("span", {}, "wrong ← old head → right")))));
  const update = (view, objective) => {
    const figures = figuresOf(view, objective), points = pointsOf(view, objective);
    const missing = h("p", { class: "sn-missing" },
      pending(view) ? "Measuring…" : `No run at r_id = ${view.r_id}, and we do not guess between runs.`);
    element.setAttribute("aria-label", titleOf(objective));
    total.replaceChildren(chooser.hidden ? h("b", {}, `${titleOf(objective)}: `) : "", ...(figures ? equation(figures) : []));
    fall.replaceChildren(figures ? waterfall(view, figures) : missing);
    const how = view.book.points[key(objective, view.r_id)]?.method;
    method.textContent = points ? `by ${how}${how === "PCA" && live ? ", for now" : ""}` : "";
    layout.update(points ?? [], points ? layoutSpots(points) : []);
    heads.update(points ?? [], points ? marginSpots(points) : [], points ? corners(points) : []);
  };
  return { element, update, ring: (i) => [layout, heads].forEach((each) => each.ring(i)) };
}

function footnote(view) {
  const { book } = view;
  const seeds = figuresOf(view, view.objective)?.acc_id.length;
  const spread = seeds > 1 ? `Numbers are means of ${seeds} seeds, whose range the whiskers and bands show.` : "Numbers are from one run.";
  return `${book.about} ${spread}`;
}

function render({ model, el }) {
  let view;
  const change = (changes) => {
    const wanted = { ...view, ...changes };
    if (changes.dataset) { // the other settings go to the nearest that this dataset has
      const { book } = settled(model.get("_books"), wanted);
      wanted.r_id = nearest(book.r_id, view.r_id);
      wanted.target = book.labels[view.book.labels.indexOf(view.target)];
    }
    view = settled(model.get("_books"), wanted);
    for (const name of SETTINGS) model.set(name, view[name]);
    model.save_changes();
  };
  const tip = h("div", { class: "sn-card", role: "status", hidden: "" });
  const pick = (i, points, plot) => {
    columns.forEach((each) => each.ring(i));
    tip.hidden = i === null;
    if (i === null) return;
    tip.replaceChildren(...card(view, points[i]));
    const [outer, inner] = [root, plot].map((each) => each.getBoundingClientRect());
    tip.style.left = `${Math.max(0, Math.min(inner.left - outer.left, outer.width - tip.offsetWidth))}px`;
    tip.style.top = `${inner.top - outer.top - tip.offsetHeight - 4}px`;
  };

  const inputs = controls(change, (message) => model.send(message));
  const columns = [inputs.objective, inputs.compare].map((chooser) => column(chooser, pick, !!model.send));
  const story = h("p", { class: "sn-sentence", role: "status" });
  const [data, trends] = [h("div", { class: "sn-pair" }), h("div", { class: "sn-pair" })];
  const [pointKey, trendKey] = [h("span", { class: "sn-legend" }), h("div", { class: "sn-legend" })];
  const [dataNote, pointNote, about] = [0, 1, 2].map(() => h("p", { class: "sn-note" }));
  const root = h("div", { class: "sn-explorer" },
    h("p", { class: "sn-lead" },
      "A classifier is an ", h("b", {}, "encoder"), ", which makes features, and a linear ", h("b", {}, "head"),
      ", which reads them. When the data shifts, which one fails? Keep the encoder, fit a new head on the shifted data, and see what it wins back."),
    h("div", { class: "sn-controls" }, inputs.dataset, inputs.target, inputs.r_id, inputs.r_ood, inputs.labels, inputs.train),
    data, dataNote, story,
    h("div", { class: "sn-pair" }, columns.map(({ element }) => element)),
    h("div", { class: "sn-key" }, inputs.color, pointKey),
    h("p", { class: "sn-note" },
      "Each point is a test image: point at one to see it. The map shows only what is loudest in the features, and a head can read ",
      "what it hides. Beside it, the lines are the heads' decision boundaries, and b is about the share mended less the share broken."),
    pointNote,
    trends, trendKey, about, tip);

  const drawControls = () => inputs.update(view, model.get("_books"), model.get("hide"), model.get("_status"), !!model.send);
  const draw = () => {
    view = settled(model.get("_books"), Object.fromEntries(SETTINGS.map((name) => [name, model.get(name)])));
    const { book } = view;
    const sides = [book.sides[key("id", view.r_id)], book.sides[key("ood", view.r_ood)]];
    drawControls();
    pick(null);
    story.textContent = sentence(view);
    data.replaceChildren(samples(view, "Before the shift (ID)", sides[0]), samples(view, "After the shift (OOD)", sides[1]));
    dataNote.textContent = `Training images, counted by ${book.labels[0]} (rows) and ${book.labels[1]} (columns). `
      + (!sides[1] || sides[1].sheet ? "" : "The pictures are not shipped. They show in a notebook, once sn.mnist_cifar() has fetched them.");
    columns[0].update(view, view.objective);
    columns[1].update(view, view.compare);
    pointKey.replaceChildren(...pointLegend(view));
    pointNote.textContent = (book.r_ood.length > 1
        ? `r_ood and the label count move the numbers, not the points, which stay at r_ood = ${book.points_r_ood} with all labels.`
        : "The label count moves the numbers, not the points, which stay at all labels.");
    pointNote.classList.toggle("sn-heed", view.labels !== null || view.r_ood !== book.points_r_ood);
    const lines = trendLines(view);
    trends.replaceChildren(...[["b", "linear head bias: points that a new head wins back"], ["s", "shift sensitivity: points that stay lost"]]
      .map(([name, words]) => h("figure", {}, h("figcaption", {}, h("span", { class: `sn-chip sn-${name}` }, name), " ", words), trend(view, lines, name))));
    const unmeasured = CONTROLS.filter((name) => book.objectives.includes(name) && !lines.some((each) => each.name === name));
    trendKey.replaceChildren(...trendLegend(lines),
      unmeasured.length ? h("span", { class: "sn-note" }, `To add ${unmeasured.map(titleOf).join(" or ")}, choose it as an encoder.`) : "");
    about.textContent = footnote(view);
  };

  // One move can change several traits. They are drawn together, once.
  let due = false;
  const redraw = () => {
    if (!due) queueMicrotask(() => { due = false; draw(); });
    due = true;
  };
  for (const name of [...SETTINGS, "hide", "_books"]) model.on(`change:${name}`, redraw);
  model.on("change:_status", drawControls);
  el.append(root);
  draw();
}

export default { render };
