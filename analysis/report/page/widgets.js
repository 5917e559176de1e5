// Text, units, and the lists and tables that the sections are made of.

// Users' text reaches the page only as text nodes and attribute values, never as markup.
function element(tag, attributes, ...children) {
  const node = typeof tag === "string" ? document.createElement(tag) : tag;
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter((child) => child !== null));
  return node;
}

// Shows the characters that would hide, or reorder the text around them.
function visible(text) {
  return text.replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu,
    (character) => "\\u" + character.charCodeAt(0).toString(16).padStart(4, "0"));
}

function scaledText(amount, step, units) {
  let at = 0;
  for (; at + 1 < units.length && Math.round(Math.abs(amount)) >= step; at++) amount /= step;
  const decimals = !at || Math.abs(amount) >= 99.95 ? 0 : Math.abs(amount) >= 9.995 ? 1 : 2;
  return `${amount.toFixed(decimals)} ${units[at]}`;
}

const durationText = (ns) => scaledText(ns, 1000, ["ns", "µs", "ms", "s"]);
const sizeText = (bytes) => scaledText(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]);
const countText = (count) => count.toLocaleString("en-US");
const counted = (count, one, many = one + "s") => `${countText(count)} ${count === 1 ? one : many}`;
const shareText = (share) => (share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`);
const factorText = (factor) => `${factor.toFixed(factor < 10 ? 2 : 0)}×`;
const signed = (number, text) => (number > 0 ? "+" : "") + text(number);

const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const greatest = (items, value) => items.reduce((most, item) => Math.max(most, value(item)), -Infinity);
const least = (items, value) => -greatest(items, (item) => -value(item));

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) {
    const name = key(item);
    if (!groups.has(name)) groups.set(name, []);
    groups.get(name).push(item);
  }
  return [...groups.values()];
}

const tinted = (colour) => `--colour: var(--series-${colour % 8});`;
const clipped = (text) => element("div", { class: "clip", title: text }, text);
const swatch = (colour) => element("span", { class: "swatch", style: tinted(colour) });
const card = (...children) => element("div", { class: "card" }, ...children);
const controls = (...children) => element("div", { class: "controls" }, ...children);

function swatched(colour, text, tag = "div") {
  return element(tag, { class: "clip", title: text }, swatch(colour), text);
}

// Each key names a colour of the style sheet.
function keyLegend(keys) {
  return element("div", { class: "legend" }, ...keys.map(([colour, text]) =>
    element("div", {}, element("span", { class: "swatch", style: `--colour: var(--${colour});` }), text)));
}

const opLegend = ({ ops }) => element("div", { class: "legend" }, ...ops.map((op, colour) => swatched(colour, op)));

function bar(colour, width, offset = 0) {
  const style = `${tinted(colour)} width: ${100 * width}%; margin-left: ${100 * offset}%`;
  return element("div", { class: "bar", style });
}

function selector(label, names, chosen, onChange) {
  const select = element("select", { "aria-label": label });
  for (const name of names) select.append(element("option", {}, name));
  select.selectedIndex = chosen;
  select.addEventListener("change", onChange);
  return select;
}

// `onChange` gets a test of lower-case texts.
function searchBox(label, onChange) {
  const input = element("input", { type: "search", placeholder: label, "aria-label": label });
  input.addEventListener("input", () => {
    const words = input.value.toLowerCase().split(/\s+/);
    onChange((text) => words.every((word) => text.includes(word)));
  });
  return input;
}

// Only one page of items is in the document at a time, which keeps any size of store quick.
function pagedList(container, pageSize, render) {
  let items = [];
  let first = 0;
  const position = element("span", { "aria-live": "polite" });
  const previous = element("button", {}, "Previous");
  const next = element("button", {}, "Next");
  const pager = element("div", { class: "pager" }, position, previous, next);

  function turnTo(start) {
    first = start;
    const end = Math.min(first + pageSize, items.length);
    container.replaceChildren(...items.slice(first, end).map(render));
    position.textContent = items.length
      ? `${countText(first + 1)}–${countText(end)} of ${countText(items.length)}`
      : "Nothing matches";
    previous.disabled = first === 0;
    next.disabled = end === items.length;
    pager.hidden = items.length > 0 && items.length <= pageSize;
  }

  previous.addEventListener("click", () => turnTo(first - pageSize));
  next.addEventListener("click", () => turnTo(first + pageSize));
  return { pager, show(all) { items = all; turnTo(0); } };
}

function cardGrid(pageSize, render) {
  const grid = element("div", { class: "cards" });
  const list = pagedList(grid, pageSize, render);
  return { node: element("div", {}, grid, list.pager), show: list.show };
}

// A column has a title, a class, `cell` for what a row shows, and `value` if it can be sorted by.
function textColumn(title, value, kind = "") {
  return { title, kind, value, cell: (row) => clipped(value(row)) };
}

function numberColumn(title, value, text, kind = "") {
  const cell = (row) => (value(row) === null ? "" : text(value(row), row));
  return { title, kind: `number ${kind}`, value, cell, descending: true };
}

// A column of numbers that only some stores have.
const columnIfAny = (rows, title, value, ...rest) =>
  (rows.some(value) ? [numberColumn(title, (row) => value(row) || null, ...rest)] : []);

const shapeColumns = (rows, shape) => (rows.some(shape) ? [textColumn("Shape", shape, "shape")] : []);

// Rows with no value come last in either direction.
function sortedBy(rows, value, descending) {
  const direction = descending ? -1 : 1;
  const keyed = rows.map((row) => ({ row, key: value(row) }));
  keyed.sort((a, b) => (a.key === null) - (b.key === null) || direction * ((a.key > b.key) - (a.key < b.key)));
  return keyed.map(({ row }) => row);
}

function dataTable(columns, pageSize, sortTitle) {
  let rows = [];
  let sorting = columns.find((column) => column.title === sortTitle);
  let descending = true;
  const body = element("tbody", {});
  const list = pagedList(body, pageSize, (row) =>
    element("tr", {}, ...columns.map((column) => element("td", { class: column.kind }, column.cell(row)))));

  const headings = columns.map((column) => {
    if (!column.value) return element("th", { class: column.kind }, column.title);
    const heading = element("th", { class: column.kind }, element("button", {}, column.title));
    heading.addEventListener("click", () => {
      descending = column === sorting ? !descending : Boolean(column.descending);
      sorting = column;
      show(rows);
    });
    return heading;
  });

  function show(all) {
    rows = all;
    headings.forEach((heading, i) => {
      if (columns[i] === sorting) heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
      else heading.removeAttribute("aria-sort");
    });
    list.show(sorting ? sortedBy(rows, sorting.value, descending) : rows);
  }

  const table = element("table", {}, element("thead", {}, element("tr", {}, ...headings)), body);
  return { node: element("div", {}, element("div", { class: "scroll" }, table), list.pager), show };
}

function filledTable(rows, ...description) {
  const table = dataTable(...description);
  table.show(rows);
  return table.node;
}

// Fills a section, or hides it if it has nothing to say. The top links to those that are shown.
function showSection(id, ...children) {
  const section = document.getElementById(id);
  const shown = children.filter(Boolean);
  section.querySelector(":scope > .stack")?.remove();
  section.append(element("div", { class: "stack" }, ...shown));
  section.hidden = !shown.length;
  // In a notebook's frame, a bare #id would lead to the notebook's own address.
  document.querySelector("nav").replaceChildren(...[...document.querySelectorAll("section:not([hidden])")].map((one) =>
    element("a", { href: new URL(`#${one.id}`, location.href).href }, one.querySelector("h2").textContent)));
}
