// Work against bytes. A point has a name, an op, and sums over its samples: total, self, work and bytes.

const MOST_POINTS = 1500;
const MARKED_POINTS = 3;
// Of the heaviest point. Lighter ones would stretch the axes, and say nothing.
const LIGHTEST_DRAWN = 0.015;
// A few calls that only pretend to move data, such as a reshape in place, must not raise the roof.
const TIME_ABOVE_THE_ROOF = 0.005;

// Per nanosecond, which is GFLOP/s and GB/s. A unit of work is a multiply and an add.
const flopRate = (point) => (point.work && point.total ? (2 * point.work) / point.total : null);
const byteRate = (point) => (point.bytes && point.total ? point.bytes / point.total / (point.op === "transfer" ? 2 : 1) : null);
const intensity = (point) => (2 * point.work) / point.bytes;
const rateText = (rate) => rate.toLocaleString("en-US", { maximumSignificantDigits: 3 });
const rateColumns = () =>
  [numberColumn("GFLOP/s", flopRate, rateText, "optional"), numberColumn("GB/s", byteRate, rateText, "optional")];

function bestRate(points, rate) {
  let above = TIME_ABOVE_THE_ROOF * sum(points, (point) => point.total);
  return rate(sortedBy(points, rate, true).find((point) => (above -= point.total) <= 0));
}

function roofOf(points) {
  const [flops, bytes] = [bestRate(points, flopRate), bestRate(points, byteRate)];
  const at = (perByte) => Math.min(flops, bytes * perByte);
  const reached = (point) => Math.min(1, flopRate(point) / at(intensity(point)));
  return { flops, bytes, at, reached, spare: (point) => point.self * (1 - reached(point)) };
}

function worthDrawing(points) {
  const heaviestFirst = sortedBy(points, (point) => point.self, true).slice(0, MOST_POINTS);
  return heaviestFirst.filter((point) => point.self >= LIGHTEST_DRAWN * heaviestFirst[0].self);
}

function drawRoofline(svg, width, all, roof, view) {
  const marked = sortedBy(all, roof.spare, true).slice(0, MARKED_POINTS).filter((point) => roof.reached(point) < 0.5);
  const points = [...new Set([...worthDrawing(all), ...marked])];
  // The scales begin at 1, so they count in millionths.
  const MICRO = 1e6;
  const floor = svg.getAttribute("height") - 2 * CHART.bottom + 6;
  const span = (low, high, ...rest) => logScale(MICRO * least(points, low), MICRO * greatest(points, high), 2, ...rest);
  const xScale = span(intensity, intensity, CHART.left, width - CHART.right);
  const yScale = span(flopRate, (point) => Math.max(flopRate(point), roof.at(intensity(point))), floor, CHART.top);
  const [x, y] = [xScale, yScale].map((scale) => (value) => scale(MICRO * value));
  const [across, up] = [xScale, yScale].map((scale) => ticks(scale, 10, [1, 3], 7).map((value) => value / MICRO));
  const [first, last] = [CHART.left, width - CHART.right].map((pixel) => xScale.invert(pixel) / MICRO);
  const ridge = Math.min(Math.max(roof.flops / roof.bytes, first), last);
  const text = (atX, atY, anchor, words, more = {}) => svgElement("text", { x: atX, y: atY, "text-anchor": anchor, ...more }, words);

  const heaviest = greatest(points, (point) => point.self) || 1;
  const dots = points.map((point) =>
    withTooltip(svgElement("circle", {
      class: marked.includes(point) ? "point marked" : "point", style: view.opTint(point.op),
      cx: x(intensity(point)), cy: y(flopRate(point)), r: 2.5 + 8 * Math.sqrt(point.self / heaviest),
    }), () => [element("b", {}, view.nameOf(point).slice(0, 400)), element("div", {},
      `${point.op}, ${view.timeText(point.self)}: ${rateText(flopRate(point))} GFLOP/s, ${rateText(byteRate(point))} GB/s`)]));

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

// A view has `divisor`, `timeText`, `nameOf`, `ops` and `opTint`, as a workload does.
function rooflineCard(points, view) {
  const roof = roofOf(points);
  return card(
    element("h3", {}, clipped(`${points[0].backend}: up to ${rateText(roof.flops)} GFLOP/s and ${rateText(roof.bytes)} GB/s`)),
    opLegend(view),
    element("div", { class: "beside halves" },
      chartFrame("GFLOP/s against FLOP per byte", 270, (svg, width) => drawRoofline(svg, width, points, roof, view)),
      filledTable(points, [
        { ...textColumn("Furthest below the roof", view.nameOf, "label"), cell: (point) =>
          element("div", { class: "clip", title: view.nameOf(point) },
            element("span", { class: "swatch", style: view.opTint(point.op) }), view.nameOf(point)) },
        numberColumn("Time", (point) => point.self / view.divisor, durationText),
        numberColumn("Of roof", roof.reached, shareText, "optional"),
        numberColumn("To gain", (point) => roof.spare(point) / view.divisor, durationText),
      ], 8, "To gain")));
}

function rooflineCards(points, view) {
  const known = points.filter((point) => point.work && point.bytes && point.total);
  if (!known.length) return [card(element("p", { class: "muted" },
    "No op’s work is known. For a profile of ONNX Runtime, import it with --model."))];
  const devices = groupBy(known, (point) => `${point.backend}@${point.device}`);
  const cards = element("div", { class: "stack" });
  const list = pagedList(cards, 2, (members) => rooflineCard(members, view));
  list.show(devices);
  return [cards, list.pager];
}
