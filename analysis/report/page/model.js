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

const makeBlock = (parent, name, part = "") => ({ parent, name, part, ns: 0, repeats: 0, children: [], layers: [] });
const pathTo = (block) => (block ? [...pathTo(block.parent), block] : []);
const labelOf = (block) => (block.label ??= block.parent ? labelOf(block.parent) + block.part : "");

function addBlock(parent, part, name = part.replace(/^[/.]+(?=.)/, "")) {
  const block = makeBlock(parent, name, part);
  parent.children.push(block);
  return block;
}

// The heaviest ops get colours.
function makeView(points, timeText) {
  const heaviestFirst = sortedBy(groupBy(points, (point) => point.op), (same) => sum(same, (point) => point.ns), true);
  const ops = heaviestFirst.slice(0, 8).map(([point]) => point.op);
  return { ops, timeText, opTint: (op) => (ops.includes(op) ? tinted(ops.indexOf(op)) : "--colour: var(--same);") };
}

// A layer's `ns` is its self time in a run. The other times, and its work and bytes, are sums over all runs.
const SUMMED = ["ns", "count", "self", "total", "steady", "work", "bytes"];

// Where a layer ran at one size, its median gives a rate that stalls do not lower.
function readLayer([, count, self, total, work, bytes, median, runs, op, backend, device], about, oneSize) {
  device ??= about.devices.slice(backend.length + 1);
  const steady = oneSize.has([backend, device, op, work / count].join()) ? median * count : total;
  return { ns: self / (runs || 1), count, self, total, steady, work, bytes, op: visible(op), backend, device, repeats: 1 };
}

function place(layer, block) {
  layer.block = block;
  block.layers.push(layer);
  for (let around = block; around; around = around.parent) around.ns += layer.ns;
}

// A tree of blocks with its layers. In a folded one, twins are one block and one layer.
function makeTree(name, blockRows, layerRows, layers, folded) {
  const root = makeBlock(null, name);
  const blocks = [];
  const child = (parent, part, title) => {
    const known = (parent.byPart ??= new Map());
    return known.get(part) ?? known.set(part, addBlock(parent, part, title)).get(part);
  };
  for (const [parent, part, twinsPart, before, after, noise] of blockRows) {
    const block = child(blocks[parent] ?? root, visible((folded && twinsPart) || part));
    const { change = { before: 0, after: 0, noise: 0 } } = block;
    if (before !== undefined) block.change = { before: change.before + before, after: change.after + after, noise: change.noise + noise };
    block.repeats++;
    blocks.push(block);
  }
  const homeOf = (at, op) => blocks[at] ?? child(child(root, "(no label)"), ` ${op}`, op);
  const placed = layers.map((layer, i) => ({ layer, block: homeOf(layerRows[i][0], layer.op) }));
  const kinds = (same) => groupBy(same, ({ layer }) => [layer.op, layer.backend, layer.device].join());
  const rows = groupBy(placed, ({ block }) => block).flatMap(kinds).map((twins) => {
    const row = folded ? { ...twins[0].layer, repeats: twins.length, only: twins.length === 1 && twins[0].layer } : twins[0].layer;
    for (const field of SUMMED) row[field] = sum(twins, ({ layer }) => layer[field]);
    place(row, twins[0].block);
    return row;
  });
  return { root, layers: rows, blockCount: new Set(blocks).size };
}

const layerName = (layer) => labelOf((layer.only || layer).block);

function readWorkload(about, blockRows, layerRows, oneSize) {
  const name = visible(about.workload) || "(unnamed)";
  const layers = layerRows.map((row) => readLayer(row, about, oneSize));
  const [unfolded, folded] = [false, true].map((fold) => makeTree(name, blockRows, layerRows, layers, fold));
  if (about.change?.old_ns) {
    const clear = ["regression", "improvement"].includes(about.change.change);
    folded.root.change = unfolded.root.change = { before: about.change.old_ns, after: about.change.new_ns, noise: clear ? 0 : Infinity };
  }
  return {
    ...about, ...makeView(layers, (ns) => `${durationText(ns)} ${about.timed_runs ? "a run" : "in all"}`), name, folded, unfolded,
    ns: unfolded.root.ns,
    devicesName: visible(about.devices.replace(/@(?= \+ |$)/g, "")),
    onSeveral: layers.some((layer) => layer.backend !== layers[0].backend),
    compared: blockRows[0]?.[3] !== undefined,
  };
}

function readWorkloads(entries) {
  const oneSize = new Set(entries.map(({ series, work }) => [series.backend, series.device, series.op, work].join()));
  const rows = readData("workloads");
  const workloads = [];
  for (let next = 0; next < rows.length;) {
    const about = rows[next++];
    workloads.push(readWorkload(about, rows.slice(next, (next += about.block_count)), rows.slice(next, (next += about.layer_count)), oneSize));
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
  const [[about], findings, pairs, roofs] = ["about", "findings", "pairs", "roofs"].map(readData);
  const workloads = readWorkloads(about.of_workload ? [] : entries);
  return { about, findings, pairs, roofs, series, entries, devices, transfers, workloads };
}

const isWorkload = (key) => (workload) => workload.workload === key.workload && workload.devices === key.devices;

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
