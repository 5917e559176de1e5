// The store, from the arrays that analysis/report/ writes.

const readData = (name) => JSON.parse(document.getElementById(`${name}-data`).textContent);

// Names a backend as the command line does: by its bare id if that has only one device.
function backendNamer(keys) {
  const devices = new Map();
  const add = (id, device) => devices.set(id, (devices.get(id) ?? new Set()).add(device));
  for (const key of keys) {
    add(key.backend, key.device);
    if (key.kind === "transfer") add(key.to, key.to_device);
  }
  return (id, device) => visible(devices.get(id).size > 1 ? `${id}@${device}` : id);
}

function addNames(keys) {
  const nameBackend = backendNamer(keys);
  for (const key of keys) {
    const what = key.kind === "op" ? visible(key.op) : `→ ${nameBackend(key.to, key.to_device)}`;
    key.backendName = nameBackend(key.backend, key.device);
    key.name = what + (key.quantized ? " (quantized)" : "");
    key.opId = Number(key.quantized) + key.op;
  }
  return keys;
}

function readEntries(allSeries) {
  const rows = readData("entries");
  let next = 0;
  for (const series of allSeries) {
    series.entries = rows.slice(next, (next += series.entry_count)).map(
      ([size, count, total, self, min, p10, median, p90, max, work, shape = ""]) =>
        ({ series, size, count, total, self, min, p10, median, p90, max, work, shape: visible(shape) }));
  }
  return allSeries.flatMap((series) => series.entries);
}

// A whole is what shares are parts of: the ops of one device, or the transfers between two.
function makeWhole(members) {
  const [first] = members;
  const whole = {
    series: members,
    kind: first.kind,
    name: first.backendName,
    device: visible(first.device),
    self: sum(members, (series) => series.self_ns),
  };
  for (const series of members) series.whole = whole;
  return whole;
}

const makeBlock = (parent, name, part = "") => ({ parent, name, part, ns: 0, children: [], layers: [] });
const pathTo = (block) => (block ? [...pathTo(block.parent), block] : []);
const labelOf = (block) => (block.label ??= block.parent ? labelOf(block.parent) + block.part : "");

function addBlock(parent, name, part = name) {
  const block = makeBlock(parent, name, part);
  parent.children.push(block);
  return block;
}

// How points or layers are shown: their times over `runs`, and the heaviest ops in colours.
function makeView(points, runs, nameOf) {
  const heaviestFirst = sortedBy(groupBy(points, (point) => point.op), (same) => sum(same, (point) => point.self), true);
  const ops = heaviestFirst.slice(0, 8).map(([point]) => point.op);
  const divisor = runs || 1;
  return {
    ops, divisor, nameOf,
    opTint: (op) => (ops.includes(op) ? tinted(ops.indexOf(op)) : "--colour: var(--same);"),
    timeText: (ns) => `${durationText(ns / divisor)} ${runs ? "a run" : "in all"}`,
  };
}

// The root is a whole run, with the ops that have no label and the time that no op explains.
function readWorkload(about, blockRows, layerRows) {
  const name = visible(about.workload) || "(unnamed)";
  const root = makeBlock(null, name);
  const blocks = [];
  for (const [parent, part, before, after, doubt] of blockRows) {
    const block = addBlock(blocks[parent] ?? root, visible(part.replace(/^[/.]+(?=.)/, "")), visible(part));
    if (before !== undefined) block.change = { before, after, doubt };
    blocks.push(block);
  }
  let unlabelled = null;
  const layers = layerRows.map(([at, count, self, total, work, bytes, op, backend, device]) => {
    const block = blocks[at] ?? addBlock((unlabelled ??= addBlock(root, "(no label)")), visible(op), ` ${visible(op)}`);
    const layer = { block, count, self, total, work, bytes, op: visible(op), backend: visible(backend), device };
    block.layers.push(layer);
    for (let around = block; around; around = around.parent) around.ns += self;
    return layer;
  });
  if (about.change?.old_ns) {
    const clear = ["regression", "improvement"].includes(about.change.change);
    root.change = { before: about.change.old_ns, after: about.change.new_ns, doubt: clear ? 0 : Infinity };
  }
  if (about.outside_ops_ns) {
    const ns = about.outside_ops_ns * about.timed_runs;
    Object.assign(addBlock(root, "(outside ops)"), { ns, isRest: true });
    root.ns += ns;
  }
  return {
    ...about, ...makeView(layers, about.timed_runs, (layer) => labelOf(layer.block)), name, root, layers,
    devicesName: visible(about.devices.replace(/@$/, "")),
    onSeveral: layers.some((layer) => layer.device !== undefined),
    compared: Boolean(blocks[0]?.change),
  };
}

function readWorkloads() {
  const rows = readData("workloads");
  const workloads = [];
  for (let next = 0; next < rows.length;) {
    const about = rows[next++];
    workloads.push(readWorkload(about, rows.slice(next, (next += about.block_count)), rows.slice(next, (next += about.layer_count))));
  }
  return workloads;
}

function readStore() {
  const series = addNames(readData("series"));
  const entries = readEntries(series);
  const wholes = groupBy(series, (one) => one.whole).map(makeWhole);
  const devices = wholes.filter((whole) => whole.kind === "op");
  const transfers = series.filter((one) => one.kind === "transfer");
  // Devices come by name, so that a backend keeps its colour from one report to the next.
  devices.forEach((device, i) => {
    device.colour = i;
    for (const one of device.series) one.colour = i;
  });
  transfers.forEach((one, i) => (one.colour = devices.length + i));
  return { about: readData("about")[0], series, entries, devices, transfers, workloads: readWorkloads() };
}

const shareOf = (self, series) => (series.whole.self ? self / series.whole.self : null);

// What a query by size answers between the least size and the greatest; null outside them.
function expectedTime({ knots }, size) {
  if (size < knots[0][0] || size > knots.at(-1)[0]) return null;
  let at = 0;
  for (let length = knots.length; length > 1; length -= length >> 1) {
    if (knots[at + (length >> 1)][0] <= size) at += length >> 1;
  }
  if (knots[at][0] === size) return { ns: knots[at][1], basis: "measured" };
  const [[size0, ns0], [size1, ns1]] = [knots[at], knots[at + 1]];
  return { ns: Math.max(Math.floor(ns0 + ((ns1 - ns0) * (size - size0)) / (size1 - size0)), 1), basis: "interpolated" };
}
