// The two comparisons: one backend against another, and this store against its baseline.

const isUsable = (series) => Boolean(series) && !series.unsupported;

// Totals depend on how often each backend ran, so only like entries are compared, once each.
function pairedTimes(a, b) {
  const key = (entry) => `${entry.size} ${entry.shape}`;
  const others = new Map(b.entries.map((entry) => [key(entry), entry.median]));
  const shared = a.entries.filter((entry) => others.has(key(entry)));
  if (shared.length) return { pairs: shared.map((entry) => [entry.median, others.get(key(entry))]) };
  // A size says too little of an op whose shapes are known and differ.
  if (a.entries.some((entry) => entry.shape) && b.entries.some((entry) => entry.shape)) return { pairs: [] };
  const sizes = new Set([...a.knots, ...b.knots].map(([size]) => size));
  const both = [...sizes].map((size) => [expectedTime(a, size), expectedTime(b, size)]).filter((pair) => pair.every(Boolean));
  return { pairs: both.map((pair) => pair.map(({ ns }) => ns)), estimated: true };
}

function compareOp(sides) {
  const row = { name: (sides[0] ?? sides[1]).name, sides, times: [null, null], ratio: null };
  if (!sides.every(isUsable)) return row;
  const { pairs, estimated } = pairedTimes(...sides);
  if (!pairs.length) return row;
  const times = [0, 1].map((side) => sum(pairs, (pair) => pair[side]));
  return { ...row, pairs, estimated, times, ratio: Math.max(times[1], 1) / Math.max(times[0], 1) };
}

function compareDevices(devices) {
  const byOp = devices.map((device) => new Map(device.series.map((series) => [series.opId, series])));
  const ops = new Set([...byOp[0].keys(), ...byOp[1].keys()]);
  const rows = [...ops].map((op) => compareOp(byOp.map((ofDevice) => ofDevice.get(op))));
  const saysMuch = (row) => row.pairs || (row.sides.every(Boolean) && !row.sides.every(isUsable));
  return sortedBy(rows.filter(saysMuch), (row) => (row.pairs ? row.times[0] + row.times[1] : null), true);
}

function advantageText(ratio, devices) {
  const factor = Math.max(ratio, 1 / ratio);
  if (factor < 1.02) return "about equal";
  return `${devices[ratio > 1 ? 0 : 1].name} ${factorText(factor)}`;
}

function sideColumn(device, side) {
  const cell = (row) => {
    if (row.pairs) return (row.estimated ? "≈ " : "") + durationText(row.times[side]);
    return row.sides[side].unsupported ? element("span", { class: "caution" }, "unsupported") : "";
  };
  return { ...numberColumn(swatched(device.colour, device.name, "span"), (row) => row.times[side]), cell };
}

function sideBySideTable(devices) {
  const rows = compareDevices(devices);
  const reach = (row) => Math.abs(Math.log(row.ratio ?? 1));
  const widest = Math.max(greatest(rows, reach), Math.log(2));
  const balance = (row) => {
    const width = reach(row) / widest / 2;
    const winner = row.ratio > 1 ? 0 : 1;
    return element("div", { class: "balance" }, bar(devices[winner].colour, width, winner ? 0.5 : 0.5 - width));
  };
  const wins = (row) => [0, 1].map((side) => countText(sum(row.pairs, (pair) => pair[side] < pair[1 - side])));
  return filledTable(rows, [
    textColumn("Op", (row) => row.name),
    ...devices.map(sideColumn),
    { title: "", kind: "graphic optional", cell: (row) => (row.pairs ? balance(row) : "") },
    { title: "Faster by", kind: "", value: (row) => row.ratio,
      cell: (row) => (row.pairs ? clipped(advantageText(row.ratio, devices)) : "") },
    { title: "Entries won", kind: "number optional", cell: (row) => (row.pairs ? wins(row).join(" : ") : "") },
  ], 15);
}

// Devices that share a workload are no alternatives.
function showBackends({ devices, workloads }) {
  const together = workloads.filter((workload) => workload.onSeveral).map((workload) =>
    new Set(workload.unfolded.layers.map(({ backend, device }) => `${backend}@${device}`)));
  const keyOf = ({ series: [{ backend, device }] }) => `${backend}@${device}`;
  const areRivals = (pair) => !together.some((keys) => pair.every((device) => keys.has(keyOf(device))));
  const first = devices.slice(0, 16).flatMap((one, i) => devices.slice(i + 1, 16).map((other) => [one, other]))
    .find((pair) => areRivals(pair) && compareDevices(pair).some((row) => row.pairs));
  if (!first) return;
  const names = devices.map((device) => device.name);
  const table = element("div", {});
  const update = () => table.replaceChildren(sideBySideTable(choices.map((choice) => devices[choice.selectedIndex])));
  const choices = ["First backend", "Second backend"].map((label, i) => selector(label, names, devices.indexOf(first[i]), update));
  update();
  showSection("backends", card(devices.length > 2 ? controls(choices[0], "against", choices[1]) : null, table));
}

const CHANGE_KINDS = {
  regression: ["slower", "worse"],
  improvement: ["faster", "better"],
  added: ["added", ""],
  removed: ["removed", ""],
  minor: ["too light to matter", "muted"],
  unjudged: ["too few samples", "caution"],
  unchanged: ["unchanged", ""],
};

const VERDICTS = {
  pass: ["No regression against", "better"],
  regression: ["Slower than", "worse"],
  nothing_in_common: ["Nothing can be judged: no entry is in common with", "caution"],
  too_few_samples: ["Too few samples to judge against", "caution"],
  too_noisy: ["The machine was too noisy to judge against", "caution"],
};

const growth = (before, after) => (before && after !== null ? after / before - 1 : null);
const growthText = (fraction) => signed(100 * fraction, (percent) => `${percent.toFixed(1)}%`);

function changeTable(changes) {
  const toned = (change, text) => element("span", { class: CHANGE_KINDS[change.change][1] }, text);
  const order = Object.keys(CHANGE_KINDS);
  return filledTable(changes, [
    { title: "Verdict", kind: "", value: (change) => order.indexOf(change.change),
      cell: (change) => toned(change, CHANGE_KINDS[change.change][0]) },
    textColumn("Backend", (change) => change.backendName),
    textColumn("Op", (change) => change.name),
    numberColumn("Size", (change) => (change.old_ns === null && change.new_ns === null ? null : change.size), sizeText),
    numberColumn("Old", (change) => change.old_ns, durationText),
    numberColumn("New", (change) => change.new_ns, durationText),
    numberColumn("Change", (change) => growth(change.old_ns, change.new_ns), (value, change) => toned(change, growthText(value))),
    numberColumn("Time lost", (change) => change.lost_ns, (ns) => signed(ns, durationText)),
    ...shapeColumns(changes, (change) => visible(change.shape ?? "")),
  ], 12);
}

function changeNotes(about, listed) {
  const kinds = Object.keys(CHANGE_KINDS).filter((kind) => about[kind]);
  const notes = [kinds.map((kind) => `${CHANGE_KINDS[kind][0]}: ${countText(about[kind])}`).join(" · ")];
  if (about.old_total_ns) {
    notes.push(`The entries that were judged went from ${durationText(about.old_total_ns)} to ` +
      `${durationText(about.new_total_ns)} (${growthText(growth(about.old_total_ns, about.new_total_ns))}).`);
  }
  if (about.added_ns || about.removed_ns) {
    notes.push(`Added entries take ${durationText(about.added_ns)}, and removed ones took ${durationText(about.removed_ns)}.`);
  }
  for (const { backend, old_device, new_device } of about.device_changes) {
    notes.push(visible(`${backend} ran on different devices: “${old_device}”, and now “${new_device}”.`));
  }
  if (listed < sum(kinds, (kind) => about[kind]) - about.unchanged) {
    notes.push("Only the heaviest of each kind are listed.");
  }
  return notes.map((note) => element("p", { class: "muted" }, note));
}

function slowedCard(workloads, kind) {
  const rows = workloads.flatMap((workload) => workload[`slowed_${kind}s`] ?? []);
  return rows.length ? card(filledTable(rows, [
    ...(workloads.length > 1 ? [textColumn("Workload", (row) => visible(row.workload))] : []),
    textColumn(`Slower ${kind}s`, (row) => visible(row[kind]), "label"),
    numberColumn("Old", (row) => row.old_ns || null, durationText),
    numberColumn("New", (row) => row.new_ns, durationText),
    numberColumn("Lost per run", (row) => row.lost_ns, (ns) => element("span", { class: "worse" }, signed(ns, durationText))),
  ], 6, "Lost per run")) : null;
}

function showChanges({ about, workloads }) {
  if (!about.verdict) return;
  const changes = addNames(readData("changes"));
  const [words, tone] = VERDICTS[about.verdict];
  document.querySelector("header").append(element("p", { class: `verdict ${tone}` }, `${words} ${visible(about.baseline)}`));
  showSection("changes", slowedCard(workloads, "block"), slowedCard(workloads, "layer"),
    changes.length ? card(element("h3", {}, "Entries"), ...changeNotes(about, changes.length), changeTable(changes)) : null);
}
