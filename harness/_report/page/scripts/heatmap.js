// Models × criteria. A cell opens its case.

const HEAT_ORDERS = [
  ["", "As in the evals"],
  ["hardest", "Most missed first"],
  ["split", "Only where models differ"],
];

function heatmapCard() {
  if (view.run !== latest) return onlyInLatest("the verdict on each criterion");
  const rows = heatRows();
  const differs = (row) => !allAlike(creditsOf(row));
  const order = chosen("order");
  const shown =
    order === "hardest"
      ? sortedBy(rows, (row) => row.credit, true)
      : order === "split"
        ? rows.filter(differs)
        : rows;
  const key =
    "✓ met, ✗ missed, ! error, – skipped, ✎ graded by a person; a percentage is part credit or a mean of samples. Choose a cell for its conversation.";
  const header = h(
    "div.row.apart",
    h("header", h("h2", "Models × criteria"), hint(key)),
    select("Show", HEAT_ORDERS, order, (value) => go({ order: value })),
  );
  const body = shown.length
    ? paged(shown, rows.length > 60 ? 30 : 60, "criteria", heatTable)
    : hint("No criterion fits.");
  return h("section.card.stack", header, !holdsEveryResult() && clippingNote(), body);
}

const heatRows = () =>
  (view.heatRows ??= shownCases()
    .flatMap((each) => each.criteria.map((criterion) => heatRow(each, criterion)))
    .filter((row) => row.cells.size));

const creditsOf = (row) =>
  [...row.cells.values()].map((cell) => cell.credit).filter((credit) => credit != null);

function heatRow(each, criterion) {
  const cells = new Map();
  for (const answer of each.answers) {
    const marks = answer.marks.filter((mark) => mark.criterion === criterion);
    if (!marks.length) continue;
    if (!cells.has(answer.entry)) cells.set(answer.entry, { marks: [] });
    cells.get(answer.entry).marks.push(...marks);
  }
  for (const cell of cells.values()) cell.credit = meanCredit(cell.marks);
  return { each, criterion, cells, credit: meanCredit([...cells.values()]) };
}

function heatCell({ each, criterion, cells }, entry) {
  if (!cells.has(entry)) return h("td");
  const { marks, credit } = cells.get(entry);
  const failed = marks.some((mark) => mark.outcome === "error");
  const outcome =
    credit == null ? (failed ? "error" : "skipped") : credit === 1 ? "met" : credit === 0 ? "missed" : null;
  const { sign, word, tone } = OUTCOMES[outcome] ?? {
    sign: percent(credit, 0),
    word: percent(credit, 0),
    tone: "accent",
  };
  const byPerson = marks.some((mark) => mark.flags.includes("person"));
  const label = `${entry.name}, ${each.name}, ${criterion.name}: ${word}${byPerson ? ", graded by a person" : ""}`;
  const attributes = {
    type: "button",
    tabindex: -1,
    "aria-label": label,
    title: marks[0].detail || label,
    onclick: () => leadTo(toCase(each)),
  };
  return h(
    "td",
    h(`button.cell.${tone}`, attributes, sign, failed && credit != null && "!", byPerson && "✎"),
  );
}

function heatTable(rows) {
  const entries = rankedEntries().filter((entry) => rows.some((row) => row.cells.has(entry)));
  const upright = entries.length > 7;
  const headings = entries.map((entry) =>
    h(
      "th",
      { scope: "col", title: entry.label, style: `width: ${60 / entries.length}%` },
      h("span", shorten(entry.name, 30)),
    ),
  );
  const several = shownSuites().length > 1;
  const lines = rows.map((row, index) => {
    const { each, criterion } = row;
    const before = rows[index - 1]?.each;
    const opens = before !== each;
    return [
      several &&
        before?.suite !== each.suite &&
        h("tr.suite", h("th", { colspan: entries.length + 3 }, suiteName(each.suite))),
      h(
        `tr.${opens ? "opens" : ""}`,
        h("td.case", { title: each.description }, opens && shorten(each.name, 60)),
        h(
          "th",
          { scope: "row", title: criterion.description },
          opens && h("span.case", shorten(each.name, 60)),
          shorten(criterion.name, 60),
        ),
        entries.map((entry) => heatCell(row, entry)),
        h("td.muted.mean", percent(row.credit, 0)),
      ),
    ];
  });
  const head = h(
    "tr",
    h("th.case", { scope: "col" }, "Case"),
    h("th.criterion", { scope: "col" }, "Criterion"),
    headings,
    h("th.mean", { scope: "col" }, "Mean"),
  );
  const table = h(
    `table.heat.${upright ? "upright" : ""}`,
    { "aria-label": "Models by criteria", onkeydown: moveInGrid },
    h("thead", head),
    h("tbody", lines),
  );
  table.querySelector("button").tabIndex = 0;
  return h("div.scroll", table);
}

/** The whole map is one stop for Tab, and the arrow keys move within it. */
function moveInGrid(event) {
  const step = own(
    { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] },
    event.key,
  );
  const from = event.target.closest("td");
  if (!step || !from) return;
  event.preventDefault();
  const { rows } = event.currentTarget;
  let [row, column] = [from.parentNode.rowIndex, from.cellIndex];
  while (rows[(row += step[0])] && rows[0].cells[(column += step[1])]) {
    const button = rows[row].cells[column]?.querySelector("button");
    if (!button) continue;
    event.currentTarget.querySelector('[tabindex="0"]').tabIndex = -1;
    button.tabIndex = 0;
    return button.focus();
  }
}
