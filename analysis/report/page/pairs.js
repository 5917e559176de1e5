// A workload side by side with another, by block.

const LEAST_PART_SHARE = 0.01;

// Each with `before` and `after`, where `after` is this workload's time.
function rivalsOf(workload, workloads, pairs) {
  return pairs.flatMap((pair) => {
    const flipped = !isWorkload(pair.new)(workload);
    if (flipped && (pair.with_baseline || !isWorkload(pair.old)(workload))) return [];
    const other = pair.with_baseline ? null : workloads.find(isWorkload(flipped ? pair.new : pair.old));
    const read = ({ block, old_ns, new_ns, repeats, parts = [] }) =>
      ({ name: visible(block), repeats, before: flipped ? new_ns : old_ns, after: flipped ? old_ns : new_ns, parts: parts.map(read) });
    // The most telling rival is the baseline, and then one at the same sizes.
    const differences = other ? [...workload.traits].filter(([key, value]) => other.traits.get(key) !== value) : [];
    return [{
      title: other?.title ?? `the baseline’s ${visible(pair.old.workload) || "(unnamed)"}`,
      distance: sum(differences, ([, value]) => (/^\d+$/.test(value) ? 2 : 1)),
      aligned: pair.aligned_share,
      blocks: pair.blocks.map(read),
    }];
  });
}

function pairTable({ blocks, aligned, title }, workload) {
  const larger = (row) => Math.max(row.before, row.after);
  const [whole, widest] = [sum(blocks, larger), greatest(blocks, larger) || 1];
  const rows = blocks.flatMap((block) => [block, ...block.parts.filter((part) => larger(part) >= LEAST_PART_SHARE * whole)
    .map((part) => ({ ...part, isPart: true, repeats: 0, name: part.name === block.name ? "(its other ops)" : part.name }))]);
  const figure = (name, cell, kind = "") => ({ title: name, kind: `number ${kind}`, cell });
  const tone = (row) => (Math.abs(row.after - row.before) < LEAST_PART_SHARE * whole ? "" : row.after > row.before ? "worse" : "better");
  return [
    keyLegend([["before", title], ["now", workload.title]]),
    filledTable(rows, [
      { title: "Block", kind: "label", cell: (row) =>
        element(clipped(row.name + (row.repeats ? ` (${countText(row.repeats)})` : "")), { class: row.isPart ? "clip inner" : "clip" }) },
      { title: "", kind: "graphic pair optional", cell: (row) => element("div", {}, ...[["before", row.before], ["now", row.after]].map(([colour, ns]) =>
        element("div", { class: "bar", style: `--colour: var(--${colour}); width: ${(100 * ns) / widest}%` }))) },
      figure("Other", (row) => (row.before ? durationText(row.before) : "")),
      figure("This", (row) => (row.after ? durationText(row.after) : "")),
      figure("Difference", (row) => element("span", { class: tone(row) }, signed(row.after - row.before, durationText))),
      figure("Ratio", (row) => (row.before && row.after ? factorText(row.after / row.before) : ""), "optional"),
    ], 12),
    element("p", { class: "muted" }, `${shareText(aligned)} of the time is aligned.`),
  ];
}

function pairsCard(workload, workloads, pairs) {
  const rivals = sortedBy(rivalsOf(workload, workloads, pairs), (rival) => rival.distance);
  if (!rivals.length) return null;
  const table = element("div", {});
  const update = () => table.replaceChildren(...pairTable(rivals[choice.selectedIndex], workload));
  const choice = selector("The other workload", rivals.map((rival) => rival.title), 0, update);
  update();
  return card(rivals.length > 1 ? controls("Against", choice) : null, table);
}
