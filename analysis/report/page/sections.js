// The page, from top to bottom.

const MOST_SERIES_IN_A_CHART = 8;

function showHeader({ about, entries, devices }) {
  document.title = `${visible(about.name)} · exectime`;
  document.querySelector("h1").textContent = visible(about.name);
  document.getElementById("totals").textContent = [
    counted(devices.length, "device"),
    counted(entries.length, "entry", "entries"),
    counted(sum(entries, (entry) => entry.count), "sample"),
  ].join(" · ");
  document.querySelector("footer").textContent = `Written by exectime ${about.version}`;
}

// With a baseline, the workload to open on is one that fails; else the one with the most time.
function showWorkloads({ workloads }) {
  if (!workloads.length) return;
  const [latency, layers, roofline] = [1, 2, 3].map(() => element("div", { class: "stack" }));
  function choose(workload) {
    latency.replaceChildren(latencyCard(workload));
    layers.replaceChildren(workload.layers.length ? flameCard(workload) : card("No op of this workload was timed."));
    roofline.replaceChildren(...rooflineCards(workload.layers, workload));
  }
  const heaviestFirst = sortedBy(workloads, (workload) => workload.root.ns, true);
  choose(heaviestFirst.find((workload) => workload.change?.fails) ?? heaviestFirst[0]);
  showSection("latency", element("div", { class: "stack" }, workloads.length > 1 ? workloadTable(workloads, choose) : null, latency));
  showSection("layers", layers);
  showSection("roofline", roofline);
}

// Without workloads, entries stand in for layers.
function showEntryRoofline({ workloads, entries }) {
  if (workloads.length) return;
  const points = entries.filter((entry) => entry.work && entry.size).map(({ series, size, count, total, self, work, shape }) =>
    ({ op: series.name, backend: series.backendName, shape, total, self, work: work * count, bytes: size * count }));
  if (points.length) showSection("roofline", ...rooflineCards(points, makeView(points, 0, (point) => `${point.op} ${point.shape}`)));
}

function deviceCard(device) {
  const share = (series) => (series.count ? shareOf(series.self_ns, series) : null);
  const heaviest = greatest(device.series, (series) => series.self_ns) || 1;
  const graphic = (series) =>
    series.unsupported ? element("span", { class: "doubt" }, "unsupported") : bar(device.colour, series.self_ns / heaviest);
  return card(
    element("div", { class: "heading" }, swatched(device.colour, device.name, "h3"), element("span", { class: "muted" }, `${durationText(device.self)} in all`)),
    element("div", { class: "legend" }, clipped(device.device || "unnamed device")),
    filledTable(device.series, [
      textColumn("Op", (series) => series.name),
      { title: "", kind: "graphic", cell: graphic },
      numberColumn("Share", share, shareText),
      numberColumn("Time", (series) => (series.count ? series.self_ns : null), durationText),
      numberColumn("Count", (series) => series.count, countText, "optional"),
    ], 10, "Share"));
}

function showShares({ devices }) {
  if (!devices.length) return;
  const grid = cardGrid(6, deviceCard);
  grid.show(devices);
  showSection("shares", grid.node);
}

// More series than colours get more charts.
function inCharts(members) {
  let position = 0;
  return groupBy(members, () => Math.floor(position++ / MOST_SERIES_IN_A_CHART));
}

// Sizes a few bytes apart are one size.
const hasCurve = (members) => members.some(({ knots }) => knots.at(-1)[0] > 1.01 * knots[0][0]);

function showCurves({ series }) {
  const ops = groupBy(series.filter((one) => one.kind === "op" && one.count), (one) => one.opId).filter(hasCurve);
  if (!ops.length) return;
  const weight = (members) => sum(members, (one) => shareOf(one.self_ns, one) ?? 0);
  const charts = sortedBy(ops, weight, true).flatMap(inCharts);
  const grid = cardGrid(9, (members) => chartCard(members[0].name, members, (one) => one.backendName));
  const search = searchBox("Find an op", (matches) =>
    grid.show(charts.filter(([first]) => matches(first.name.toLowerCase()))));
  grid.show(charts);
  showSection("curves", ...(charts.length > 9 ? [controls(search)] : []), grid.node);
}

function showTransfers({ transfers }) {
  if (!transfers.length) return;
  const label = (series) => `${series.backendName} ${series.name}`;
  const timed = transfers.filter((series) => series.count);
  const knotColumn = (title, end) => numberColumn(title, (series) => series.knots.at(end)?.[1] ?? null,
    (ns, series) => `${durationText(ns)} at ${sizeText(series.knots.at(end)[0])}`);
  const throughput = ({ knots }) => (knots.at(-1)?.[1] ? (knots.at(-1)[0] / 2 / knots.at(-1)[1]) * 1e9 : null);
  const table = filledTable(transfers, [
    { ...textColumn("Direction", label),
      cell: (series) => swatched(series.colour, label(series) + (series.unsupported ? " (unsupported)" : "")) },
    knotColumn("Smallest", 0),
    knotColumn("Largest", -1),
    numberColumn("Throughput", throughput, (rate) => `${sizeText(rate)}/s`),
  ], 8);
  const charts = element("div", {});
  const list = pagedList(charts, 1, (members) => chartCard("Transfers", members, label));
  list.show(inCharts(timed));
  showSection("transfers", hasCurve(timed)
    ? element("div", { class: "cards" }, element("div", {}, charts, list.pager), card(table))
    : card(table));
}

function entryColumns(entries) {
  const field = (name) => (entry) => entry[name] ?? null;
  const time = (title, name) => numberColumn(title, field(name), durationText);
  return [
    { ...textColumn("Backend", (entry) => entry.series.backendName),
      cell: ({ series }) => swatched(series.colour, series.backendName) },
    textColumn("Op", ({ series }) => series.name + (series.unsupported ? " (unsupported)" : "")),
    numberColumn("Size", field("size"), sizeText),
    time("Total", "total"),
    ...(entries.some((entry) => entry.self !== entry.total) ? [time("Self", "self")] : []),
    numberColumn("Share", (entry) => (entry.count ? shareOf(entry.self, entry.series) : null), shareText),
    numberColumn("Count", field("count"), countText),
    time("Min", "min"),
    time("Median", "median"),
    time("p90", "p90"),
    time("Max", "max"),
    ...shapeColumns(entries, (entry) => entry.shape),
  ];
}

function searchText({ series, shape }) {
  const mark = series.unsupported ? "unsupported" : "";
  const kind = series.kind === "transfer" ? series.kind : "";
  return [series.backendName, series.device, series.name, kind, mark, shape].join(" ").toLowerCase();
}

function showEntries({ series, entries }) {
  const marks = series.filter((one) => !one.count).map((one) => ({ series: one, count: 0, shape: "" }));
  const rows = entries.concat(marks);
  if (!rows.length) return;
  const table = dataTable(entryColumns(entries), 25, "Total");
  const search = searchBox("Filter by backend, device, op or shape", (matches) =>
    table.show(rows.filter((row) => matches((row.searchText ??= searchText(row))))));
  table.show(rows);
  showSection("entries", card(controls(search), table.node));
}

const store = readStore();
document.getElementById("empty").hidden = store.series.length + store.workloads.length > 0;
for (const show of [showHeader, showWorkloads, showEntryRoofline, showChanges, showShares, showBackends, showCurves,
  showTransfers, showEntries]) {
  show(store);
}
