// Work against bytes. A point is like a layer of model.js, and `steady` is the time that its rates are over.

const MOST_POINTS = 1500;
const MARKED_POINTS = 3;
// Of the heaviest point. Lighter ones would stretch the axes, and say nothing.
const LIGHTEST_DRAWN = 0.015;
// Of the roof. An op on a few numbers is all overhead.
const LOWEST_DRAWN = 0.002;

// Per nanosecond, which is GFLOP/s and GB/s. A unit of work is a multiply and an add.
const flopRate = (point, ns = point.steady) => (point.work && ns ? (2 * point.work) / ns : null);
const byteRate = (point, ns = point.steady) => (point.bytes && ns ? point.bytes / ns / (point.op === "transfer" ? 2 : 1) : null);
const intensity = (point) => (2 * point.work) / point.bytes;
const rateText = (rate) => rate.toLocaleString("en-US", { maximumSignificantDigits: 3 });
const rateColumns = (rows) => [["GFLOP/s", flopRate], ["GB/s", byteRate]].flatMap(([title, rate]) =>
  columnIfAny(rows, title, (row) => rate(row, row.total), rateText, "optional"));

// A layer mixes all of its sizes, so single entries of its op reach higher than any layer.
function roofOf(points, roofs) {
  const ops = new Set(points.map((point) => point.op));
  const own = roofs.filter(({ backend, device, op }) => ops.has(visible(op)) && backend === points[0].backend && device === points[0].device);
  const [flops, bytes] = [["flops", flopRate], ["bytes", byteRate]].map(([field, rate]) =>
    Math.max(greatest(own, (roof) => roof[field]), greatest(worthDrawing(points), rate)));
  const at = (perByte) => Math.min(flops, bytes * perByte);
  const reached = (point) => Math.min(1, flopRate(point) / at(intensity(point)));
  return { flops, bytes, at, reached, spare: (point) => point.ns * (1 - reached(point)) };
}

function worthDrawing(points) {
  const heaviestFirst = sortedBy(points, (point) => point.ns, true).slice(0, MOST_POINTS);
  return heaviestFirst.filter((point) => point.ns >= LIGHTEST_DRAWN * heaviestFirst[0].ns);
}

function drawRoofline(svg, width, all, roof, view) {
  const marked = sortedBy(all, roof.spare, true).slice(0, MARKED_POINTS).filter((point) => roof.reached(point) < 0.5);
  const points = [...new Set([...worthDrawing(all).filter((point, i) => !i || roof.reached(point) > LOWEST_DRAWN), ...marked])];
  // The scales begin at 1, so they count in millionths.
  const MICRO = 1e6;
  const floor = svg.getAttribute("height") - 2 * CHART.bottom + 6;
  const span = (low, high, ...rest) => logScale(MICRO * least(points, low), MICRO * greatest(points, high), 2, ...rest);
  const xScale = span(intensity, intensity, CHART.left, width - CHART.right);
  const yScale = span(flopRate, (point) => Math.max(flopRate(point), roof.flops), floor, CHART.top);
  const [x, y] = [xScale, yScale].map((scale) => (value) => scale(MICRO * value));
  const [across, up] = [xScale, yScale].map((scale) => ticks(scale, 10, [1, 3], 7).map((value) => value / MICRO));
  const [first, last] = [CHART.left, width - CHART.right].map((pixel) => xScale.invert(pixel) / MICRO);
  const ridge = Math.min(Math.max(roof.flops / roof.bytes, first), last);
  const text = (atX, atY, anchor, words, more = {}) => svgElement("text", { x: atX, y: atY, "text-anchor": anchor, ...more }, words);

  const heaviest = greatest(points, (point) => point.ns) || 1;
  const dots = points.map((point) =>
    withTooltip(svgElement("circle", {
      class: marked.includes(point) ? "point marked" : "point", style: view.opTint(point.op),
      cx: x(intensity(point)), cy: y(flopRate(point)), r: 2.5 + 8 * Math.sqrt(point.ns / heaviest),
    }), () => [element("b", {}, point.name.slice(0, 400)), element("div", {},
      `${point.op}, ${view.timeText(point.ns)}: ${rateText(flopRate(point))} GFLOP/s, ${rateText(byteRate(point))} GB/s`)]));

  svg.replaceChildren(
    svgElement("path", { class: "grid", d: across.map((value) => `M${x(value)},${CHART.top}V${floor}`).join("") +
      up.map((value) => `M${CHART.left},${y(value)}H${width - CHART.right}`).join("") }),
    ...across.map((value) => text(x(value), floor + 15, "middle", rateText(value))),
    ...up.map((value) => text(CHART.left - 6, y(value) + 4, "end", rateText(value))),
    text((CHART.left + width) / 2, floor + 32, "middle", "FLOP per byte"),
    text(-floor / 2, 10, "middle", "GFLOP/s", { transform: "rotate(-90)" }),
    svgElement("path", { class: "roof", d: "M" + [first, ridge, last].map((value) => `${x(value)},${y(roof.at(value))}`).join("L") }),
    ...dots);
}

// A view has `timeText`, `ops` and `opTint`, as a workload does.
function rooflineCard(points, view, roofs) {
  const roof = roofOf(points, roofs);
  return card(
    element("h3", {}, clipped(`${visible(points[0].backend)}: up to ${rateText(roof.flops)} GFLOP/s and ${rateText(roof.bytes)} GB/s`)),
    element("div", { class: "legend" }, ...view.ops.flatMap((op, colour) => (points.some((point) => point.op === op) ? [swatched(colour, op)] : []))),
    element("div", { class: "beside halves" },
      chartFrame("GFLOP/s against FLOP per byte", 270, (svg, width) => drawRoofline(svg, width, points, roof, view)),
      filledTable(worthDrawing(points), [
        { ...textColumn("Furthest below the roof", (point) => point.name, "label"), cell: (point) =>
          element("div", { class: "clip", title: point.name },
            element("span", { class: "swatch", style: view.opTint(point.op) }), point.name) },
        numberColumn("Time", (point) => point.ns, durationText),
        numberColumn("Of roof", roof.reached, shareText, "optional"),
        numberColumn("To gain", (point) => roof.spare(point), durationText),
      ], 8, "To gain")));
}

function rooflineCards(points, view, roofs) {
  const known = points.filter((point) => point.work && point.bytes && point.steady);
  // A device that only prepares another's work has no roof to speak of.
  const lightest = 0.05 * sum(known, (point) => point.ns);
  const devices = groupBy(known, (point) => `${point.backend}@${point.device}`)
    .filter((same) => same.length > 1 && sum(same, (point) => point.ns) >= lightest);
  return devices.map((members) => rooflineCard(members, view, roofs));
}
