// The store, from the arrays that report.c writes.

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
  return { about: readData("about")[0], series, entries, devices, transfers };
}

const shareOf = (self, series) => (series.whole.self ? self / series.whole.self : null);

// The size rule, as in store/estimate/size_rule.c; a test holds the two together.
function expectedTime({ knots }, size) {
  let at = 0;
  for (let length = knots.length; length > 1; length -= length >> 1) {
    if (knots[at + (length >> 1)][0] <= size) at += length >> 1;
  }
  if (knots[at][0] === size) return { ns: knots[at][1], basis: "measured" };
  if (knots.length === 1) return { ns: knots[0][1], basis: "single" };
  at = Math.min(at, knots.length - 2);
  const [[size0, ns0], [size1, ns1]] = [knots[at], knots[at + 1]];
  const onLine = Math.floor(ns0 + ((ns1 - ns0) * (size - size0)) / (size1 - size0 || 1));
  return {
    ns: Math.max(onLine, 1, size > size1 ? ns1 : 0),
    basis: size > size0 && size < size1 ? "interpolated" : "extrapolated",
  };
}
