// The page, from top to bottom.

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

function showFindings({ findings, workloads }) {
  const item = (finding) => element("li", {},
    element("div", { class: "heading" }, element("h3", {}, finding.title), element("b", {}, `up to ${durationText(finding.ns)} to gain`)),
    workloads.length > 1 ? element("div", { class: "legend" }, clipped(workloads.find(isWorkload(finding)).title)) : null,
    element("p", {}, visible(finding.evidence)),
    element("p", { class: "better" }, finding.advice));
  showSection("findings", findings.length > 0 && card(element("ol", {}, ...findings.map(item))));
}

// It opens on a workload that fails against the baseline, or that has the top finding, or the most time.
function showWorkloads({ workloads, findings, pairs, roofs }) {
  if (!workloads.length) return;
  function choose(workload) {
    const points = workload.folded.layers.filter((layer) => layer.work).map((layer) => ({ ...layer, name: layerName(layer) }));
    showSection("latency", latencyCard(workload), tokensCard(workload));
    showSection("pairs", pairsCard(workload, workloads, pairs));
    showSection("layers", flameCard(workload));
    showSection("waits", waitsCard(workload));
    showSection("kernels", kernelsCard(workload));
    showSection("roofline", ...rooflineCards(points, workload, roofs));
  }
  const heaviestFirst = sortedBy(workloads, (workload) => workload.ns, true);
  choose(heaviestFirst.find((workload) => workload.change?.fails) ?? (findings.length ? workloads.find(isWorkload(findings[0])) : heaviestFirst[0]));
  if (workloads.length > 1) showSection("variants", sweepCard(workloads, choose), workloadTable(workloads, choose));
}

// Without workloads, entries stand in for layers.
function showEntryRoofline({ workloads, entries, roofs }) {
  if (workloads.length) return;
  const points = entries.filter((entry) => entry.series.computes).map(({ series, size, count, median, self, work, shape }) => ({
    name: `${series.name} ${shape}`, op: series.name, backend: series.backend, device: series.device,
    ns: self, steady: median * count, work: work * count, bytes: size * count,
  }));
  showSection("roofline", ...rooflineCards(points, makeView(points, (ns) => `${durationText(ns)} in all`), roofs).slice(0, 8));
}

function deviceCard(device) {
  const share = (series) => (series.count ? shareOf(series.self_ns, series) : null);
  const heaviest = greatest(device.series, (series) => series.self_ns) || 1;
  const graphic = (series) =>
    series.unsupported ? element("span", { class: "caution" }, "unsupported") : bar(device.colour, series.self_ns / heaviest);
  return card(
    element("div", { class: "heading" }, swatched(device.colour, device.name, "h3"), element("span", { class: "muted" }, `${durationText(device.self)} in all`)),
    element("div", { class: "legend" }, clipped(device.device || "unnamed device")),
    filledTable(device.series.filter((series) => !series.idle_wrapper), [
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
  const table = dataTable(entryColumns(entries), 25, entries.some((entry) => entry.self !== entry.total) ? "Self" : "Total");
  const search = searchBox("Filter by backend, device, op or shape", (matches) =>
    table.show(rows.filter((row) => matches((row.searchText ??= searchText(row))))));
  table.show(rows);
  showSection("entries", card(controls(search), table.node));
}

const store = readStore();
nameVariants(store.workloads);
document.getElementById("empty").hidden = store.series.length + store.workloads.length > 0;
for (const show of [showHeader, showFindings, showWorkloads, showEntryRoofline, showChanges, showShares, showBackends, showCurves,
  showTransfers, showEntries]) {
  show(store);
}
