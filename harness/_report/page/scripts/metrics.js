// Metrics against the baseline, confusion matrices, and which half of a retrieval application missed.

const SIGNIFICANT = { true: ["▲ Better", "good"], false: ["▼ Worse", "bad"] };

function changeCell({ change, higher_is_better: higher }) {
  if (!change) return NONE;
  const [before, after, p] = change;
  if (Math.abs(after - before) < TIE) return h("span.muted", "Unchanged");
  const amount = `${after < before ? "−" : "+"}${decimal(Math.abs(after - before))} `;
  const verdict = p <= ALPHA ? SIGNIFICANT[after > before === higher] : ["Not significant"];
  return h("span", { title: `Corrected p ${pValue(p)}` }, amount, badge(...verdict));
}

function metricsCard() {
  const entries = rankedEntries();
  const rows = entries.flatMap((entry) =>
    entry.metrics.filter((one) => inSuite(one.suite)).map((one) => ({ ...one, entry })),
  );
  const compared = rows.some((row) => row.change);
  const baseline = ({ change, value, cases }) => {
    if (!change) return NONE;
    const [before, after, , shared] = change;
    const partly = shared < cases || Math.abs(after - value) > TIE;
    return [decimal(before), partly && hint(`now ${decimal(after)}, on ${plural(shared, "shared case")}`)];
  };
  const name = (row) => [
    shorten(shownSuites().length > 1 ? row.name : row.name.slice(row.suite.length + 1), 120)
      .split(/(?<=\/)/)
      .map((part) => [part, h("wbr")]),
    !row.higher_is_better && hint("lower is better"),
  ];
  const columns = [
    { title: "Metric", kind: "wrap", heads: true, show: name, sort: (row) => row.name },
    entries.length > 1 && {
      ...whoColumn,
      show: (row) => modelName(row.entry),
      sort: (row) => row.entry.name,
    },
    { title: "Value", show: (row) => h("strong", decimal(row.value)), sort: (row) => row.value },
    compared && { title: "Baseline", kind: "noted", show: baseline },
    compared && {
      title: "Change",
      show: changeCell,
      sort: ({ change }) => change && change[1] - change[0],
    },
    { title: "95% interval", show: (row) => `${fixed(row.low, 2)} to ${fixed(row.high, 2)}` },
    { title: "Cases", show: (row) => count(row.cases) },
  ];
  const moved = ({ change }) => change && Math.abs(change[1] - change[0]) > TIE;
  const byName = entries.length > 1 ? sortedBy(rows, (row) => row.name, true) : rows;
  const ordered = sortedBy(byName, (row) => (moved(row) ? row.change[2] : row.main ? 2 : 3), true);
  const all = sum(
    entries.flatMap((entry) => shownSuites().map((suite) => own(entry.metric_counts, suite) ?? 0)),
  );
  return (
    rows.length > 0 &&
    card(
      "Metrics",
      [
        "A criterion's name alone stands for its score. ",
        compared &&
          "Those that changed come first. A change is tested on the cases that the baseline has too.",
      ],
      pagedTable("Metrics", "metrics", columns.filter(Boolean), ordered, 15),
      all > rows.length &&
        hint(`This page lists ${count(rows.length)} of ${count(all)}; summary.json has them all.`),
    )
  );
}

function confusionCard() {
  const matrices = rankedEntries().flatMap((entry) =>
    entry.confusion.filter((one) => inSuite(one.suite)).map((one) => ({ ...one, entry })),
  );
  return (
    matrices.length > 0 &&
    card(
      "Confusion matrix",
      "A row for each expected label, and a column for each label given. Choose a count to read its cases.",
      paged(matrices, 6, "matrices", (some) => some.map(confusionBlock)),
    )
  );
}

const MOST_LABELS = 25; // a larger matrix is too wide to read, so its mistakes are listed

function confusionBlock({ entry, name, labels, counts }) {
  const title = view.entries.length > 1 ? `${name}, ${entry.name}` : name;
  const words = (label) => (label == null ? "No label" : shorten(label, 40));
  const amount = ([expected, given, number]) => {
    const leads = listLink(["cell", entry.model, entry.prompt, name, expected, given], count(number));
    leads.ariaLabel = `${number}: expected ${expected}, given ${given ?? "no label"}`;
    return leads;
  };
  if (labels.length > MOST_LABELS) {
    const mistakes = sortedBy(
      counts.filter(([expected, given]) => expected !== given),
      (cell) => cell[2],
      false,
    );
    const columns = [
      wordsColumn("Expected", (cell) => words(cell[0])),
      wordsColumn("Given", (cell) => words(cell[1])),
      { title: "Answers", show: amount },
    ];
    const explanation = `With ${count(labels.length)} labels, only the mistakes are listed, the commonest first.`;
    return block(title, explanation, pagedTable(title, "mistakes", columns, mistakes));
  }
  const cell = (expected, given) => {
    const row = counts.filter((each) => each[0] === expected);
    const found = row.find((each) => each[1] === given);
    if (!found) return h("span.shade.muted", "0");
    const style = `--share: ${10 + (35 * found[2]) / sum(row.map((each) => each[2]))}%`;
    return h(`span.shade.${expected === given ? "right" : "wrong"}`, { style }, amount(found));
  };
  const given = counts.some((each) => each[1] == null) ? [...labels, null] : labels;
  const columns = [
    { title: "Expected", heads: true, show: words },
    ...given.map((label) => ({
      title: words(label),
      kind: "shaded",
      show: (expected) => cell(expected, label),
    })),
  ];
  return block(title, "", dataTable(title, columns, labels));
}

function retrievalCard() {
  // The counts are of all suites together.
  const retrieves = (entry) => entry.metrics.some((one) => inSuite(one.suite) && one.name.endsWith("/mrr"));
  const entries = rankedEntries().filter(
    (entry) => entry.missed_answers && (!view.suite || retrieves(entry)),
  );
  const half = (entry, kind, title, detail) => {
    const number = entry.missed_answers[kind];
    const words = plural(number, "answer");
    const changes = { suite: "" };
    return tile(title, number ? listLink([kind, entry.model, entry.prompt], words, changes) : words, detail);
  };
  const halves = (entry) => [
    entries.length > 1 && h("h3", modelName(entry)),
    h(
      "dl.tiles",
      half(entry, "retrieval", "Retrieval missed", "A needed document was not retrieved"),
      half(entry, "generation", "Generation missed", "All the needed documents were retrieved"),
    ),
  ];
  const scope = view.suite && view.run.suites.length > 1 && ", in all suites";
  return (
    entries.length > 0 &&
    card(
      "Retrieval or generation",
      ["The missed answers, by the half to mend", scope, "."],
      entries.map(halves),
    )
  );
}
