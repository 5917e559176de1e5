// A workload's latency, and its distribution.

const MOST_BINS = 48;

// The store's buckets: 64 to each power of two. Bins are whole buckets, so that none is favoured.
function bucketIndex(ns) {
  const shift = Math.max(Math.floor(Math.log2(Math.max(ns, 1))) - 6, 0);
  return shift * 64 + Math.floor(ns / 2 ** shift);
}

function bucketFloor(index) {
  const shift = Math.max(Math.floor(index / 64) - 1, 0);
  return (index - shift * 64) * 2 ** shift;
}

function binsOf(histogram, step) {
  const runs = sum(histogram, ([, count]) => count);
  const binOf = ([ns]) => Math.floor(bucketIndex(ns) / step);
  return groupBy(histogram, binOf).map((buckets) => {
    const [bin, count] = [binOf(buckets[0]), sum(buckets, ([, each]) => each)];
    return { from: bucketFloor(bin * step), to: bucketFloor((bin + 1) * step), count, share: count / runs };
  });
}

function drawDistribution(svg, width, workload) {
  const sides = [["before", workload.old_histogram ?? []], ["now", workload.histogram]];
  const times = sides.flatMap(([, histogram]) => histogram.map(([ns]) => ns));
  const [low, high] = [least(times, (ns) => ns), greatest(times, (ns) => ns)];
  const step = Math.ceil((bucketIndex(high) - bucketIndex(low) + 1) / MOST_BINS);
  const x = logScale(low, high, 1.1 * 1.016 ** step, 2, width - 2);
  const bins = sides.flatMap(([side, histogram]) => binsOf(histogram, step).map((bin) => ({ ...bin, side })));
  const [top, floor] = [20, svg.getAttribute("height") - CHART.bottom];
  const tallest = greatest(bins, (bin) => bin.share);

  const bars = bins.map((bin) => {
    const height = Math.max(2, ((floor - top) * bin.share) / tallest);
    const node = svgElement("rect",
      { class: bin.side, x: x(bin.from), y: floor - height, width: Math.max(1, x(bin.to) - x(bin.from) - 1), height });
    return withTooltip(node, () => [`${durationText(bin.from)} to ${durationText(bin.to)}: ` +
      `${counted(bin.count, "run")}${bin.side === "before" ? " of the baseline" : ""}`]);
  });
  const marks = [["median", workload.median_ns, "end", -4], ["p90", workload.p90_ns, "start", 4]].flatMap(
    ([name, ns, anchor, offset]) => [
      svgElement("path", { class: "cursor", d: `M${x(ns)},4V${floor}` }),
      svgElement("text", { x: x(ns) + offset, y: 13, "text-anchor": anchor }, name)]);
  const places = Math.max(2, Math.floor(width / 110));
  const labels = Array.from({ length: places }, (_, i) => ((i + 0.5) * width) / places).map((pixel) =>
    svgElement("text", { x: pixel, y: floor + 16, "text-anchor": "middle" }, durationText(x.invert(pixel))));
  svg.replaceChildren(svgElement("path", { class: "grid", d: `M0,${floor}H${width}` }), ...bars, ...marks, ...labels);
}

function figures(workload) {
  const scatter = workload.means ? [] : [["p90", workload.p90_ns], ["p99", workload.p99_ns], ["fastest", workload.min_ns]];
  const times = [...scatter, ["mean", workload.mean_ns], ["in ops", workload.ops_ns], ["outside ops", workload.slowed ? null : workload.outside_ops_ns]];
  const known = times.filter(([, ns]) => ns !== null).map(([name, ns]) => [name, durationText(ns)]);
  if (workload.peak_bytes) known.push(["peak memory", sizeText(workload.peak_bytes)]);
  if (workload.items && workload.median_ns) known.push(["items a second", rateText((1e9 * workload.items) / workload.median_ns)]);
  return element("dl", {}, ...known.map(([name, text]) => element("div", {}, element("dt", {}, name), element("dd", {}, text))));
}

// A mean run as one bar: each backend's ops, and the rest.
function runParts(workload) {
  if (!workload.timed_runs || !(workload.onSeveral || workload.outside_ops_ns > 0.1 * workload.mean_ns)) return null;
  const parts = groupBy(workload.unfolded.layers, (layer) => (layer.op === "transfer" ? "" : layer.backend)).map((same, i) =>
    [same[0].op === "transfer" ? "copies" : `ops on ${visible(same[0].backend)}`, sum(same, (layer) => layer.ns), `series-${i % 8}`]);
  if (workload.outside_ops_ns) parts.push([`outside ops${workload.slowed ? ", with the profiler’s own cost" : ""}`, workload.outside_ops_ns, "same"]);
  return element("div", {},
    element("div", { class: "parts" }, ...parts.map(([, ns, colour]) => element("div", { class: "bar", style: `--colour: var(--${colour}); flex: ${ns}` }))),
    keyLegend(parts.map(([name, ns, colour]) => [colour, `${name}: ${durationText(ns)}`])));
}

function tokensCard({ tokens }) {
  const slowest = greatest(tokens, (row) => row.median_ns) || 1;
  return tokens.length ? card(filledTable(tokens, [
    numberColumn("Context up to", (row) => row.context, countText),
    numberColumn("Per token", (row) => row.median_ns, durationText),
    { title: "", kind: "graphic", cell: (row) => bar(0, row.median_ns / slowest) },
    numberColumn("Tokens", (row) => row.count, countText),
  ], 12)) : null;
}

function runChangeText({ change }) {
  if (!change || change.old_ns === null) return null;
  const tone = change.fails ? "worse" : change.change === "improvement" ? "better" : "muted";
  return element("p", { class: tone }, `${change.summary}: the baseline took ${durationText(change.old_ns)}`);
}

function latencyCard(workload) {
  if (!workload.runs) return null;
  const legend = workload.old_histogram?.length ? keyLegend([["now", "this store"], ["before", "baseline"]]) : null;
  return card(element("div", { class: "beside" },
    element("div", {},
      element("h3", {}, clipped(workload.name)),
      element("div", { class: "legend" }, clipped(workload.devicesName)),
      element("p", {}, element("b", { class: "headline" }, durationText(workload.median_ns)),
        element("span", { class: "muted" }, ` median of ${counted(workload.runs, "run")}`)),
      runChangeText(workload),
      figures(workload)),
    workload.means || workload.runs < 2 ? null : element("div", {}, legend,
      chartFrame("How long runs took", 150, (svg, width) => drawDistribution(svg, width, workload)))),
    runParts(workload),
    ...workload.remarks.map((remark) => element("p", { class: "caution" }, remark)));
}
