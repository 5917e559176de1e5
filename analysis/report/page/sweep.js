// Several workloads, such as the variants of a sweep: a chart across them, and a table to choose from.

const MOST_SWEPT = 64;

// What a name and its devices say: "key=value" words, and the rest of each.
function traitsOf({ name, devicesName }) {
  const setting = /([^\s=[\],]+)=([^\s,\]]+)/g;
  const traits = new Map([...`${name} ${devicesName}`.matchAll(setting)].map(([, key, value]) => [key, value]));
  const [backend, device = ""] = devicesName.replace(/ \[[^\]]*\]/g, "").split(/@(.*)/);
  return new Map([[" model", name.replace(setting, "").replace(/\s+/g, " ").trim()], [" backend", backend], [" device", device], ...traits]);
}

// A workload's title has its model, and the traits in which workloads differ.
function nameVariants(workloads) {
  for (const workload of workloads) workload.traits = traitsOf(workload);
  const valuesOf = (key) => new Set(workloads.map(({ traits }) => traits.get(key)).filter((value) => value !== undefined));
  const keys = new Set(workloads.slice(0, MOST_SWEPT).flatMap(({ traits }) => [...traits.keys()]));
  const varying = [...keys].filter((key) => key === " model" || valuesOf(key).size > 1);
  for (const workload of workloads) {
    const { traits } = workload;
    workload.titleWithout = (left) => varying.filter((key) => key !== left && traits.get(key))
      .map((key) => (key[0] === " " ? traits.get(key) : `${key}=${traits.get(key)}`)).join(" ");
    workload.title = workload.titleWithout() || workload.name;
  }
}

const latencyOf = (workload) => workload.median_ns;
const rangeOf = (workload) => [workload.min_ns, workload.p90_ns];

function drawSweep(svg, width, lines, key, choose) {
  const points = lines.flat();
  const at = (workload) => Number(workload.traits.get(key));
  const floor = svg.getAttribute("height") - 2 * CHART.bottom + 6;
  const x = logScale(least(points, at), greatest(points, at), 1.15, CHART.left, width - CHART.right);
  const y = logScale(least(points, (one) => rangeOf(one)[0]), greatest(points, (one) => rangeOf(one)[1]), 1.2, floor, CHART.top);
  const [across, up] = [[...new Set(points.map(at))], ticks(y, 10, [1, 2, 5], 8)];
  const text = (atX, atY, anchor, words) => svgElement("text", { x: atX, y: atY, "text-anchor": anchor }, words);
  const dot = (one) => {
    const node = svgElement("circle", { class: "variant", cx: x(at(one)), cy: y(latencyOf(one)), r: 5 });
    node.addEventListener("click", () => choose(one));
    return withTooltip(node, () => [element("b", {}, one.title), element("div", {}, `median ${durationText(latencyOf(one))}`)]);
  };
  svg.replaceChildren(
    svgElement("path", { class: "grid", d: across.map((value) => `M${x(value)},${CHART.top}V${floor}`).join("") +
      up.map((ns) => `M${CHART.left},${y(ns)}H${width - CHART.right}`).join("") }),
    ...across.map((value) => text(x(value), floor + 15, "middle", countText(value))),
    ...up.map((ns) => text(CHART.left - 6, y(ns) + 4, "end", durationText(ns).replace(/\.0+ /, " "))),
    text((CHART.left + width) / 2, floor + 32, "middle", key),
    ...lines.map((line, colour) => svgElement("g", { style: tinted(colour) },
      svgElement("path", { class: "line", d: "M" + sortedBy(line, at).map((one) => `${x(at(one))},${y(latencyOf(one))}`).join("L") }),
      svgElement("path", { class: "spread", d: line.map((one) => `M${x(at(one))},${rangeOf(one).map(y).join("V")}`).join("") }),
      ...line.map(dot))));
}

// Latency against a number that the workloads differ in, with a line for each choice of the rest.
function sweepCard(workloads, choose) {
  const timed = workloads.filter((workload) => workload.runs).slice(0, MOST_SWEPT);
  const linesFor = (key) => groupBy(timed.filter(({ traits }) => /^[1-9]\d*$/.test(traits.get(key))), (one) => one.titleWithout(key));
  const longest = (key) => greatest(linesFor(key), (line) => new Set(line.map(({ traits }) => traits.get(key))).size);
  const keys = sortedBy([...new Set(timed.flatMap(({ traits }) => [...traits.keys()]))].filter((key) => key[0] !== " " && longest(key) > 1), longest, true);
  if (!keys.length) return null;
  const chart = element("div", {});
  function update() {
    const key = keys[choice.selectedIndex];
    const lines = linesFor(key);
    chart.replaceChildren(
      element("div", { class: "legend" }, ...lines.map(([first], colour) => swatched(colour, first.titleWithout(key)))),
      chartFrame(`Latency against ${key}`, 260, (svg, width) => drawSweep(svg, width, lines, key, choose)));
  }
  const choice = selector("Across", keys, 0, update);
  update();
  const heading = timed.some((one) => one.busy) ? "Median latency, without waits for a core" : "Median latency, with whiskers from the fastest run to p90";
  return card(controls(element("h3", {}, heading), ...(keys.length > 1 ? ["across", choice] : [])), chart);
}

function workloadTable(workloads, choose) {
  const link = (workload) => {
    const button = element("button", { class: "link" }, clipped(workload.title));
    button.addEventListener("click", () => choose(workload));
    return button;
  };
  const time = (title, field, kind) => numberColumn(title, (workload) => workload[field], durationText, kind);
  const slowest = greatest(workloads, latencyOf) || 1;
  const busy = (workload) => element("span", { class: "caution" }, workload.busy ? "busy machine" : "");
  return card(filledTable([...workloads].sort((a, b) => byName.compare(a.title, b.title)), [
    { ...textColumn("Workload", (workload) => workload.title, "name"), cell: link },
    { title: "", kind: "graphic optional", cell: (workload) => (workload.runs ? bar(0, latencyOf(workload) / slowest) : "") },
    time("Median", "median_ns"),
    time("p90", "p90_ns", "optional"),
    numberColumn("Runs", (workload) => workload.runs, countText, "optional"),
    ...columnIfAny(workloads, "Peak memory", (workload) => workload.peak_bytes, sizeText, "optional"),
    ...(workloads.some((workload) => workload.change) ? [textColumn("Change", (workload) => workload.change?.summary ?? "added")] : []),
    ...(workloads.some((workload) => workload.busy) ? [{ title: "", kind: "optional", cell: busy }] : []),
  ], 12));
}
