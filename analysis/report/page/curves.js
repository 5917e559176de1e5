// Time against size, for ops and for transfers.

const MOST_SERIES_IN_A_CHART = 8;
const LEAST_SHAPES_IN_A_CURVE = 3;

// More series than colours get more charts.
function inCharts(members) {
  let position = 0;
  return groupBy(members, () => Math.floor(position++ / MOST_SERIES_IN_A_CHART));
}

// Sizes a few bytes apart are one size.
const hasCurve = (members) => members.some(({ knots }) => knots.at(-1)[0] > 1.01 * knots[0][0]);

// The entries whose shapes are the same but for one number, such as a sequence's length.
function relatedShapes(entries) {
  const patterns = entries.flatMap((entry) => [...new Set(entry.shape.match(/\[([\d,]*)\]/)?.[1].split(",") ?? [])].map((extent) =>
    ({ entry, shape: entry.shape.replace(/\[[\d,]*\]/g, (dims) => dims.replace(/\d+/g, (each) => (each === extent ? "n" : each))) })));
  const taken = new Set();
  return sortedBy(groupBy(patterns, ({ shape }) => shape), (same) => same.length, true).flatMap((same) => {
    const free = same.map(({ entry }) => entry).filter((entry) => !taken.has(entry));
    if (free.length < LEAST_SHAPES_IN_A_CURVE || free.at(-1).size < 2 * free[0].size) return [];
    for (const entry of free) taken.add(entry);
    return [{ shape: same[0].shape, entries: free }];
  });
}

function curvesOf(series) {
  if (!series.entries.some((entry) => entry.shape)) return [{ ...series, title: series.backendName }];
  return relatedShapes(series.entries).map(({ shape, entries }) => {
    const curve = { ...series, shape, title: shape, self_ns: sum(entries, (entry) => entry.self) };
    curve.entries = entries.map((entry) => ({ ...entry, series: curve }));
    curve.knots = entries.map((entry) => [entry.size, entry.median]);
    return curve;
  });
}

// Layers that stand in for entries have only a mean size.
function showCurves({ about, series, devices }) {
  const curves = about.of_workload ? [] : series.filter((one) => one.kind === "op" && one.count && !one.idle_wrapper).flatMap(curvesOf);
  const weight = (members) => sum(members, (one) => shareOf(one.self_ns, one) ?? 0);
  const ops = groupBy(curves, (one) => one.opId).filter(hasCurve);
  const charts = sortedBy(ops, weight, true).flatMap((members) => inCharts(sortedBy(members, (one) => (one.shape ? one.self_ns : 0), true)));
  if (!charts.length) return;
  for (const members of charts) members.forEach((one, i) => (one.colour = one.shape ? i : one.colour));
  const title = (one) => (one.shape && devices.length > 1 ? `${one.backendName}: ${one.shape}` : one.title);
  const grid = cardGrid(6, (members) => chartCard(members[0].name, members, title));
  const search = searchBox("Find an op", (matches) =>
    grid.show(charts.filter(([first]) => matches(first.name.toLowerCase()))));
  grid.show(charts);
  showSection("curves", charts.length > 6 && controls(search), grid.node);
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
