// A workload's layers: a flame graph that zooms, and a table of the layers in view.

const FRAME_HEIGHT = 22;
const NARROWEST_FRAME = 0.003;
const NARROWEST_OWN_FRAME = 0.015;
const LEAST_COLOURED_CHANGE = 0.1;
const byName = new Intl.Collator("en", { numeric: true });

// A tone and how strong it is, from 0 to 1. Twice or half the time is the strongest.
function changeTone({ change }) {
  if (!change) return ["same", 0];
  if (Math.abs(change.after - change.before) <= Math.max(change.noise, LEAST_COLOURED_CHANGE * change.before)) return ["same", 0];
  if (!change.before) return ["fresh", 0.7];
  const strength = Math.min(1, Math.abs(Math.log2(change.after / change.before)));
  return [change.after > change.before ? "slower" : "faster", strength];
}

function describeBlock(block, workload) {
  const { change } = block;
  const lines = [element("b", {}, labelOf(block).slice(0, 400) || block.name),
    `${workload.timeText(block.ns)}, ${shareText(block.ns / (workload.ns || 1))}`];
  if (block.repeats > 1) lines.push(`${countText(block.repeats)} repeats together`);
  if (block.layers.length) lines.push(block.layers.slice(0, 4).map((layer) => `${layer.op} on ${visible(layer.backend)}`).join(", "));
  if (change && !change.before) lines.push("not in the baseline");
  else if (change) lines.push(`${growthText(change.after / change.before - 1)} from ${durationText(change.before)}`);
  return lines.map((line) => element("div", {}, line));
}

function heaviestOp(block) {
  block.op ??= sortedBy(groupBy(layersWithin(block), (layer) => layer.op), (same) => sum(same, (layer) => layer.ns), true)[0]?.[0].op;
  return block.op;
}

function frameColour(block, workload) {
  if (workload.compared) {
    const [tone, strength] = changeTone(block);
    return `--colour: var(--${tone}); --strength: ${0.2 + 0.6 * strength};`;
  }
  return `${workload.opTint(heaviestOp(block))} --strength: ${block.children.length ? 0.25 : 0.5};`;
}

// Blocks too narrow to read are gathered by their heaviest op. One that changed keeps its frame.
function gathered(narrow) {
  return groupBy(narrow, heaviestOp).map((same) => (same.length === 1 ? same[0] : {
    ...makeBlock(same[0].parent, `${countText(same.length)} × ${same[0].op}`),
    op: same[0].op, members: same, ns: sum(same, (block) => block.ns), label: "",
  }));
}

function layOut(block, left, depth, scale, place) {
  place(block, left, block.ns * scale, depth);
  const isWide = (child) => child.ns * scale >= (changeTone(child)[1] ? NARROWEST_FRAME : NARROWEST_OWN_FRAME);
  const wide = block.children.filter(isWide).sort((a, b) => byName.compare(a.name, b.name));
  const rest = gathered(block.children.filter((child) => child.ns && !isWide(child)));
  for (const child of [...wide, ...sortedBy(rest, (one) => one.ns, true)]) {
    if (child.ns * scale >= NARROWEST_FRAME) layOut(child, left, depth + 1, scale, place);
    left += child.ns * scale;
  }
}

function drawFlame(graph, workload, focus, zoomTo) {
  const frames = [];
  let deepest = 0;
  const place = (block, left, width, depth, kind = "") => {
    const style = `left: ${100 * left}%; width: ${100 * width}%; top: ${depth * FRAME_HEIGHT}px; ${frameColour(block, workload)}`;
    const repeats = block.repeats > 1 && block.name.includes("*") ? ` (${countText(block.repeats)})` : "";
    const text = width > 0.02 ? [element("span", {}, block.name + repeats), element("span", {}, durationText(block.ns))] : [];
    const frame = element("button", { class: `frame ${kind}`, style, "aria-label": block.name },
      element("div", {}, ...text));
    frame.addEventListener("click", () => zoomTo(block));
    frames.push(withTooltip(frame, () => describeBlock(block, workload)));
    deepest = Math.max(deepest, depth);
  };
  const around = pathTo(focus).slice(0, -1);
  if (focus.members) focus = { ...focus, children: focus.members };
  around.forEach((block, depth) => place(block, 0, 1, depth, "around"));
  layOut(focus, 0, around.length, 1 / (focus.ns || 1), place);
  graph.style.height = `${(deepest + 1) * FRAME_HEIGHT}px`;
  graph.replaceChildren(...frames);
}

function layersWithin(block) {
  const layers = [];
  for (const waiting = [block]; waiting.length;) {
    const next = waiting.pop();
    for (const layer of next.layers) layers.push(layer);
    for (const child of next.members ?? next.children) waiting.push(child);
  }
  return layers;
}

function layerColumns(workload, layers) {
  const grown = ({ block }) => (block.change && !block.children.length ? growth(block.change.before, block.change.after) : null);
  return [
    textColumn("Layer", layerName, "label"),
    textColumn("Op", (layer) => layer.op),
    ...(workload.onSeveral ? [textColumn("Backend", (layer) => visible(layer.backend))] : []),
    numberColumn("Time", (layer) => layer.ns, durationText),
    numberColumn("Share", (layer) => layer.ns / (workload.ns || 1), shareText),
    ...(workload.compared ? [numberColumn("Change", grown, growthText)] : []),
    ...columnIfAny(layers, "Repeats", (layer) => layer.repeats > 1 && layer.repeats, countText, "optional"),
    numberColumn("Count", (layer) => layer.count, countText, "optional"),
    ...rateColumns(layers),
  ];
}

function treeView(workload, { root, layers }, foldChoice) {
  const graph = element("div", { class: "flame" });
  const table = dataTable(layerColumns(workload, layers), 15, "Time");
  // As in the terminal, an op that only calls others is left out.
  const hasOwnTime = (layer) => layer.self >= layer.total / 20 || layer.ns >= workload.ns / 200;
  let inView = [];
  let matches = null;
  const matching = (rows) => rows.filter((layer) => matches((layer.searchText ??= `${layerName(layer)} ${layer.op}`.toLowerCase())));
  function list() {
    const found = matches ? matching(inView) : inView;
    table.show(found.length || !matches ? found : matching(workload.unfolded.layers));
  }
  function zoomTo(block) {
    tooltip.hidden = true;
    drawFlame(graph, workload, block, zoomTo);
    inView = layersWithin(block).filter(hasOwnTime);
    list();
  }
  zoomTo(root);
  const search = searchBox("Filter the table by label or op", (test) => {
    matches = test;
    list();
  });
  return [graph, controls(search, foldChoice), table.node];
}

function flameCard(workload) {
  if (!workload.unfolded.layers.length) return null;
  const view = element("div", {});
  const fold = element("input", { type: "checkbox" });
  const hasTwins = workload.folded.blockCount < workload.unfolded.blockCount;
  const foldChoice = hasTwins ? element("label", {}, fold, " Fold repeated layers") : null;
  const draw = () => view.replaceChildren(...treeView(workload, fold.checked ? workload.folded : workload.unfolded, foldChoice));
  // Folding would hide which of the twins got slower.
  fold.checked = !(workload.slowed_blocks?.length <= 3 && workload.slowed_blocks.length > 0);
  fold.addEventListener("change", draw);
  draw();
  const legend = workload.compared
    ? keyLegend([["slower", "slower"], ["faster", "faster"], ["fresh", "new"], ["same", "unchanged"]])
    : opLegend(workload);
  const odd = workload.notable.filter((row) => row.stands_out).slice(0, 3).map((row) =>
    element("p", { class: "caution" }, `${visible(row.stands_out)} stands out: it takes ${factorText(row.factor)} the time of its twins.`));
  return card(legend, view, ...odd);
}

function waitsCard({ notable }) {
  const rows = notable.filter((row) => row.idle_ns || row.sync_ns || row.peak_bytes);
  const columns = [
    ...columnIfAny(rows, "Idle", (row) => row.idle_ns, durationText),
    ...columnIfAny(rows, "Sync", (row) => row.sync_ns, durationText),
    ...columnIfAny(rows, "Peak memory", (row) => row.peak_bytes, sizeText)];
  if (!rows.length) return null;
  return card(filledTable(rows, [textColumn("Module", (row) => visible(row.layer), "label"), ...columns], 8, columns[0].title));
}

function kernelsCard({ kernels, ns }) {
  return kernels.length ? card(filledTable(kernels, [
    textColumn("Kernel", (row) => visible(row.kernel), "label"),
    textColumn("Op", (row) => visible(row.op)),
    ...(kernels.some((row) => row.layer) ? [textColumn("Layer", (row) => visible(row.layer), "shape")] : []),
    numberColumn("Time", (row) => row.ns, durationText),
    numberColumn("Share", (row) => row.ns / (ns || 1), shareText),
  ], 8, "Time")) : null;
}
