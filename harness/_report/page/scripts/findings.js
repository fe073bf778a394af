// Lists that point at cases: changes against the baseline, the judge's disagreements, and weak criteria.

const STATUSES = {
  regressed: ["▼ Significant drop", "bad"],
  inconclusive: ["? Inconclusive drop", "warn"],
  level: ["= Within chance", ""],
  improved: ["▲ Significant rise", "good"],
  "no baseline": ["No baseline", ""],
};

/** A case's name, which leads to its responses when the page holds them. */
function caseLink(item) {
  const name = caseName(item.case, item.lang);
  if (view.run !== latest) return shorten(name, 80);
  return h("button.plain.link", { type: "button", onclick: () => showResponses(name) }, shorten(name, 80));
}

const caseColumn = { title: "Case", kind: "wrap", show: caseLink };
const wordsColumn = (title, show) => ({ title, kind: "wrap", show });
const whoColumn = { title: "Model", kind: "left", show: (item) => modelName(entryOf(item)) };
const listedNote = (listed, all) =>
  all > listed &&
  hint(`This page lists ${count(listed)} of ${count(all)}; summary.json and results.jsonl have more.`);
const pagedTable = (label, noun, columns, rows) =>
  rows.length > 0 && paged(rows, 10, noun, (page) => dataTable(label, columns, page));

function baselineCard() {
  const { gate } = view.run;
  if (!gate) return null;
  const groups = gate.groups.filter((group) => isShown(entryOf(group)) && inSuite(group.suite));
  const moved = (group) => group.counts.regressed + group.counts.improved;
  const same = groups.filter((group) => group.test && !group.test.changed && !moved(group));
  const columns = [
    whoColumn,
    { title: "Suite", kind: "left", show: (group) => (group.suite ? suiteName(group.suite) : "All suites") },
    { title: "Baseline", show: (group) => percent(group.before) },
    { title: "Now", show: (group) => percent(group.after ?? group.score) },
    { title: "Points (95% interval)", show: (group) => (group.test ? difference(group.test) : NONE) },
    { title: "p of a drop", show: (group) => pValue(group.p) },
    { title: "Verdict", kind: "left", show: (group) => badge(...STATUSES[group.status]) },
  ];
  const listed = groups.filter((group) => !same.includes(group));
  const order = Object.keys(STATUSES);
  return card(
    "Changes against the baseline",
    gate.gated
      ? "On the criteria that both have."
      : "On the criteria that both have. This run was not gated, so the changes decide nothing.",
    pagedTable(
      "Changes against the baseline",
      "comparisons",
      columns,
      sortedBy(listed, (group) => order.indexOf(group.status), true),
    ),
    same.length > 0 &&
      h(
        "p",
        `No verdict changed in ${listed.length ? "the other " : ""}${plural(same.length, "comparison")} with the baseline.`,
      ),
    changesBlock("Cases that got worse", groups, "regressed", "lost"),
    changesBlock("Cases that got better", groups, "improved", "gained"),
    gate.lacked.length > 0 &&
      h("details", h("summary", "In the baseline but not in this run"), bullets(gate.lacked)),
  );
}

function changesBlock(title, groups, direction, evidence) {
  const rows = groups.flatMap((group) =>
    group[direction].map((change) => ({ ...change, model: group.model, prompt: group.prompt })),
  );
  const all = sum(groups.map((group) => group.counts[direction]));
  const reasons = (row) =>
    Object.entries(row[evidence]).map(([name, detail]) =>
      h("p", name, detail && h("span.muted", `: ${direction === "improved" ? "was " : ""}${detail}`)),
    );
  const columns = [
    whoColumn,
    caseColumn,
    { title: "Score", show: (row) => `${percent(row.before, 0)} → ${percent(row.after, 0)}` },
    wordsColumn("Criteria", reasons),
  ];
  return all > 0 && block(title, "", pagedTable(title, "cases", columns, rows), listedNote(rows.length, all));
}

/** One of the summary's lists of criteria, narrowed by the filters. */
function criteriaList(key, label, columns) {
  const listed = view.run[key];
  const rows = listed.filter(
    (item) => inSuite(item.suite) && (item.model === undefined || isShown(entryOf(item))),
  );
  const table = pagedTable(
    label,
    "criteria",
    [caseColumn, wordsColumn("Criterion", (item) => item.criterion), ...columns],
    rows,
  );
  return [
    table || (listed.length > 0 && hint("None within the filters.")),
    listedNote(listed.length, view.run.counts[key]),
  ];
}

function judgeCard() {
  const { judge, second_opinions: opinions, counts, judge_cost_usd: cost } = view.run;
  if (!opinions) return null;
  const said = (met, reason) => [
    badge(met ? "✓ Met" : "✗ Missed", met ? "good" : "bad"),
    " ",
    shorten(reason, 600),
  ];
  const columns = [
    whoColumn,
    wordsColumn("The rules", (item) => said(item.met, item.detail)),
    wordsColumn("The judge", (item) => said(!item.met, item.judge_reason)),
  ];
  const explanation = `${judge ?? "The judge"} disagrees in ${count(counts.disagreements)} of ${plural(opinions, "second opinion")}. The score follows the rules. Judge cost: ${dollars(cost)}.`;
  return card(
    "Where the judge disagrees",
    explanation,
    criteriaList("disagreements", "Disagreements", columns),
  );
}

function unstableCard() {
  const columns = [whoColumn, { title: "Met in", show: (item) => `${item.met} of ${item.samples} samples` }];
  const explanation = "Met in some samples of the same request, and missed in others.";
  return (
    view.run.counts.unstable > 0 &&
    card("Unstable criteria", explanation, criteriaList("unstable", "Unstable criteria", columns))
  );
}

function undiscriminatingCard() {
  const { counts, scores } = view.run;
  if (unique(scores.filter((entry) => entry.total).map((entry) => entry.model)).length < 2) return null;
  const verdict = ({ credit }) =>
    credit === 1
      ? badge("✓ All met it", "good")
      : credit === 0
        ? badge("✗ All missed it", "bad")
        : badge(`All earned ${percent(credit, 0)}`);
  const explanation = counts.undiscriminating
    ? `On ${plural(counts.undiscriminating, "criterion", "criteria")} every model of the run did the same. They may be too easy, too hard or wrongly written.`
    : "There are none.";
  const list = criteriaList("undiscriminating", "Criteria that separate no models", [
    { title: "Verdict", kind: "left", show: verdict },
  ]);
  return card("Criteria that separate no models", explanation, list);
}
