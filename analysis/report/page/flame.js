// A workload's layers: a flame graph that zooms, and a table of the layers in view.

const FRAME_HEIGHT = 22;
const NARROWEST_FRAME = 0.002;
const LEAST_COLOURED_CHANGE = 0.1;
const byName = new Intl.Collator("en", { numeric: true });

// A tone and how strong it is, from 0 to 1. Twice or half the time is the strongest.
function changeTone({ change }) {
  if (!change) return ["same", 0];
  if (Math.abs(change.after - change.before) <= Math.max(change.doubt, LEAST_COLOURED_CHANGE * change.before)) return ["same", 0];
  if (!change.before) return ["fresh", 0.7];
  const strength = Math.min(1, Math.abs(Math.log2(change.after / change.before)));
  return [change.after > change.before ? "slower" : "faster", strength];
}

function describeBlock(block, workload) {
  const { change } = block;
  const lines = [element("b", {}, labelOf(block).slice(0, 400) || block.name),
    `${workload.timeText(block.ns)}, ${shareText(block.ns / workload.root.ns)}`];
  if (block.layers.length) lines.push(block.layers.slice(0, 4).map((layer) => `${layer.op} on ${layer.backend}`).join(", "));
  if (change && !change.before) lines.push("not in the baseline");
  else if (change) lines.push(`${growthText(change.after / change.before - 1)} from ${durationText(change.before)}`);
  return lines.map((line) => element("div", {}, line));
}

function frameColour(block, workload) {
  if (workload.compared) {
    const [tone, strength] = changeTone(block);
    return `--colour: var(--${tone}); --strength: ${0.2 + 0.6 * strength};`;
  }
  const op = block.children.length ? undefined : block.layers[0]?.op;
  return op === undefined ? "" : `${workload.opTint(op)} --strength: 0.5;`;
}

// Frames that would be too narrow to see become one, so the document stays small.
function layOut(block, left, depth, scale, place) {
  place(block, left, block.ns * scale, depth);
  const wide = block.children.filter((child) => child.ns * scale >= NARROWEST_FRAME);
  wide.sort((a, b) => Boolean(a.isRest) - Boolean(b.isRest) || byName.compare(a.name, b.name));
  const narrow = block.children.length - wide.length;
  const ns = sum(block.children, (child) => child.ns) - sum(wide, (child) => child.ns);
  if (narrow && ns * scale >= NARROWEST_FRAME) wide.push({ ...makeBlock(null, `${countText(narrow)} more`), ns, isRest: true });
  for (const child of wide) {
    layOut(child, left, depth + 1, scale, place);
    left += child.ns * scale;
  }
}

function drawFlame(graph, workload, focus, zoomTo) {
  const frames = [];
  let deepest = 0;
  const place = (block, left, width, depth, kind = "") => {
    const style = `left: ${100 * left}%; width: ${100 * width}%; top: ${depth * FRAME_HEIGHT}px; ${frameColour(block, workload)}`;
    const text = width > 0.02 ? [element("span", {}, block.name), element("span", {}, durationText(block.ns / workload.divisor))] : [];
    const frame = element("button", { class: `frame ${kind}${block.isRest ? " rest" : ""}`, style, "aria-label": block.name },
      element("div", {}, ...text));
    if (block.parent || block === workload.root) frame.addEventListener("click", () => zoomTo(block));
    frames.push(withTooltip(frame, () => describeBlock(block, workload)));
    deepest = Math.max(deepest, depth);
  };
  const around = pathTo(focus).slice(0, -1);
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
    for (const child of next.children) waiting.push(child);
  }
  return layers;
}

function layerColumns(workload) {
  const grown = ({ block }) => (block.change && !block.children.length ? growth(block.change.before, block.change.after) : null);
  return [
    textColumn("Layer", (layer) => labelOf(layer.block), "label"),
    textColumn("Op", (layer) => layer.op),
    ...(workload.onSeveral ? [textColumn("Backend", (layer) => layer.backend)] : []),
    numberColumn("Time", (layer) => layer.self / workload.divisor, durationText),
    numberColumn("Share", (layer) => layer.self / (workload.root.ns || 1), shareText),
    ...(workload.compared ? [numberColumn("Change", grown, growthText)] : []),
    numberColumn("Count", (layer) => layer.count, countText, "optional"),
    ...rateColumns(),
  ];
}

function flameCard(workload) {
  const graph = element("div", { class: "flame" });
  const table = dataTable(layerColumns(workload), 5, "Time");
  let inView = [];
  let matches = null;
  const list = () => table.show(matches
    ? inView.filter((layer) => matches((layer.searchText ??= `${labelOf(layer.block)} ${layer.op}`.toLowerCase())))
    : inView);
  function zoomTo(block) {
    tooltip.hidden = true;
    drawFlame(graph, workload, block, zoomTo);
    inView = layersWithin(block);
    list();
  }
  zoomTo(workload.root);
  const search = searchBox("Filter the table by label or op", (test) => {
    matches = test;
    list();
  });
  const legend = workload.compared
    ? keyLegend([["slower", "slower"], ["faster", "faster"], ["fresh", "new"], ["same", "unchanged"]])
    : opLegend(workload);
  return card(legend, graph, controls(search), table.node);
}
