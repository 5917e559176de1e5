// What all charts share, and time against size for a few series, on logarithmic axes.

const CHART = { height: 200, left: 50, right: 10, top: 8, bottom: 22 };
const DENSE_DOTS = 400;
const HOVER_REACH = 10;

const chartTemplate = document.getElementById("chart-template").content.firstChild;
const tooltip = document.getElementById("tooltip");

function svgElement(tag, attributes, ...children) {
  return element(document.createElementNS(chartTemplate.namespaceURI, tag), attributes, ...children);
}

// Zero has no logarithm, so it is drawn where 1 is.
function logScale(low, high, margin, from, to) {
  const [start, end] = [Math.log(Math.max(low, 1) / margin), Math.log(Math.max(high, 1) * margin)];
  const scale = (value) => from + ((Math.log(Math.max(value, 1)) - start) / (end - start)) * (to - from);
  scale.invert = (pixel) => Math.exp(start + ((pixel - from) / (to - from)) * (end - start));
  scale.covers = (value) => value >= Math.exp(start) && value <= Math.exp(end);
  return scale;
}

// The finest series of round values that has at most `most` on the scale.
function ticks(scale, base, subdivisions, most) {
  for (let stride = 1; ; stride++) {
    for (const factors of stride === 1 ? [subdivisions, [1]] : [[1]]) {
      const values = [];
      for (let value = 1; value < 2 ** 64; value *= base ** stride) {
        values.push(...factors.map((factor) => factor * value).filter(scale.covers));
      }
      if (values.length <= most) return values;
    }
  }
}

function drawAxes(x, y, width) {
  const floor = CHART.height - CHART.bottom;
  const round = (text) => text.replace(/\.0+ /, " ");
  const sizes = ticks(x, 2, [1], Math.max(2, (width - CHART.left) / 64));
  const times = ticks(y, 10, [1, 2, 5], 8);
  const grid = sizes.map((size) => `M${x(size)},${CHART.top}V${floor}`).join("") +
    times.map((ns) => `M${CHART.left},${y(ns)}H${width - CHART.right}`).join("");
  return [
    svgElement("path", { class: "grid", d: grid }),
    ...sizes.map((size) => svgElement("text",
      { x: Math.min(x(size), width - 24), y: floor + 16, "text-anchor": "middle" }, round(sizeText(size)))),
    ...times.map((ns) => svgElement("text",
      { x: CHART.left - 6, y: y(ns) + 4, "text-anchor": "end" }, round(durationText(ns)))),
  ];
}

// A straight line bends on these axes, so it is sampled at every pixel and at every knot. A column
// of pixels keeps only its ends and extremes, however many knots fall in it.
function linePath(series, x, y, from, to) {
  const sizes = series.knots.map(([size]) => size).filter((size) => size > from && size < to);
  for (let pixel = x(from) + 1; pixel < x(to); pixel++) sizes.push(Math.min(Math.max(x.invert(pixel), from), to));
  sizes.push(from, to);
  const points = sizes.sort((a, b) => a - b).map((size) => [x(size), y(expectedTime(series, size).ns)]);
  const kept = groupBy(points, ([across]) => Math.floor(across)).flatMap((column) => {
    const extremes = [least(column, ([, down]) => down), greatest(column, ([, down]) => down)];
    return column.length <= 4 ? column : [column[0], ...extremes.map((down) => [column[0][0], down]), column.at(-1)];
  });
  return "M" + kept.map(([across, down]) => `${across.toFixed(1)},${down.toFixed(1)}`).join("L");
}

// Marks that would land on the same pixels are drawn once.
function markPath(entries, mark) {
  const snap = entries.length > DENSE_DOTS ? (pixel) => 2 * Math.round(pixel / 2) : (pixel) => pixel.toFixed(1);
  return [...new Set(entries.map((entry) => mark(entry, snap)))].join("");
}

function drawSeries(series, x, y) {
  const { entries, knots } = series;
  const [first, last] = [knots[0][0], knots.at(-1)[0]];
  const path = (kind, d) => svgElement("path", { class: kind, d });
  // Queries for an unsupported op get no time, whatever was measured before it was marked.
  const lines = series.unsupported || first === last ? [] : [path("line", linePath(series, x, y, first, last))];
  return svgElement("g", { style: tinted(series.colour) }, ...lines,
    path("spread", markPath(entries, (entry, snap) => `M${snap(x(entry.size))},${snap(y(entry.p10))}V${snap(y(entry.p90))}`)),
    path(entries.length > DENSE_DOTS ? "dots dense" : "dots",
      markPath(entries, (entry, snap) => `M${snap(x(entry.size))},${snap(y(entry.median))}h0`)));
}

function describeEntry(entry, label) {
  return [
    swatched(entry.series.colour, `${label(entry.series)}, ${sizeText(entry.size)}`),
    element("b", {}, `median ${durationText(entry.median)}`),
    element("div", {}, `p10 ${durationText(entry.p10)}, p90 ${durationText(entry.p90)}, ${counted(entry.count, "sample")}`),
    element("div", { class: "muted" }, entry.shape.slice(0, 400)),
  ];
}

function describeQuery(members, size, label) {
  return [element("b", {}, `At ${sizeText(size)}`), ...members.map((series) => {
    const known = expectedTime(series, size);
    const answer = known ? `${durationText(known.ns)} (${known.basis})` : "beyond what was measured";
    return swatched(series.colour, `${label(series)}: ${series.unsupported ? "unsupported" : answer}`);
  })];
}

function showTooltip(event, lines) {
  tooltip.replaceChildren(...lines);
  tooltip.hidden = false;
  const room = document.documentElement.clientWidth - tooltip.offsetWidth - 8;
  const above = event.clientY - tooltip.offsetHeight - 12;
  tooltip.style.left = `${Math.max(8, Math.min(event.clientX + 12, room))}px`;
  tooltip.style.top = `${above > 0 ? above : event.clientY + 16}px`;
}

function withTooltip(node, describe) {
  node.onpointermove = (event) => showTooltip(event, describe());
  node.onpointerleave = () => (tooltip.hidden = true);
  return node;
}

function nearestEntry(entries, distance) {
  let nearest = null;
  let reach = HOVER_REACH;
  for (const entry of entries) {
    const away = distance(entry);
    if (away < reach) [nearest, reach] = [entry, away];
  }
  return nearest;
}

function drawChart(svg, members, label, width) {
  const entries = members.flatMap((series) => series.entries);
  const floor = CHART.height - CHART.bottom;
  const x = logScale(least(entries, (e) => e.size), greatest(entries, (e) => e.size), 1.6, CHART.left, width - CHART.right);
  const y = logScale(least(entries, (e) => e.p10), greatest(entries, (e) => e.p90), 1.7, floor, CHART.top);
  const pointer = svgElement("g", {});
  // A nested viewport cuts off lines that leave the plot.
  const plot = svgElement("svg", { width, height: floor }, ...members.map((series) => drawSeries(series, x, y)));
  svg.replaceChildren(...drawAxes(x, y, width), plot, pointer);

  svg.onpointerleave = () => {
    tooltip.hidden = true;
    pointer.replaceChildren();
  };
  svg.onpointermove = svg.onpointerdown = (event) => {
    const box = svg.getBoundingClientRect();
    const across = Math.min(Math.max(event.clientX - box.left, CHART.left), width - CHART.right);
    const entry = nearestEntry(entries, (e) => Math.hypot(x(e.size) - across, y(e.median) - event.clientY + box.top));
    pointer.replaceChildren(entry
      ? svgElement("circle", { class: "ring", cx: x(entry.size), cy: y(entry.median), r: 6 })
      : svgElement("path", { class: "cursor", d: `M${across},${CHART.top}V${floor}` }));
    showTooltip(event, entry ? describeEntry(entry, label) : describeQuery(members, Math.round(x.invert(across)), label));
  };
}

// A chart is drawn at its real width, so that text keeps its size.
function chartFrame(label, height, draw) {
  const svg = element(document.importNode(chartTemplate), { height, "aria-label": label });
  const frame = element("div", {}, svg);
  const observer = new ResizeObserver(() => {
    if (frame.clientWidth) draw(svg, frame.clientWidth);
    else if (!frame.isConnected) observer.disconnect();
  });
  observer.observe(frame);
  return frame;
}

// Every member has entries.
function chartCard(title, members, label) {
  const frame = chartFrame(`${title}: time against size`, CHART.height, (svg, width) => drawChart(svg, members, label, width));
  const legend = members.map((series) =>
    swatched(series.colour, label(series) + (series.unsupported ? " (unsupported)" : "")));
  return card(element("h3", {}, clipped(title)), element("div", { class: "legend" }, ...legend), frame);
}
