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
  return link(
    toCase(item, item.sample == null || !entryOf(item) ? [] : sampleName(item, entryOf(item), item.sample)),
    shorten(name, 80),
  );
}

const caseColumn = { title: "Case", kind: "wrap", show: caseLink };
const wordsColumn = (title, show) => ({ title, kind: "wrap", show });
const whoColumn = {
  title: "Model",
  kind: "left",
  show: (item) => modelName(entryOf(item) ?? { name: item.model }),
};
const listedNote = (listed, all) =>
  all > listed && hint(`This page lists ${count(listed)} of ${count(all)}; results.jsonl has every result.`);
const pagedTable = (label, noun, columns, rows, size = 10) =>
  rows.length > 0 && dataTable(label, columns, rows, [size, noun]);

function baselineCard() {
  const { gate } = view.run;
  if (!gate) return null;
  const groups = gateGroups();
  const moved = (group) => group.counts.regressed + group.counts.improved;
  const dearer = (group) => group.cost_after > group.cost_before * 1.01;
  const accounted = ({ account }) =>
    !account || account.paired + account.skipped - account.skipped_but_in_baseline === account.total;
  const same = groups.filter(
    (group) =>
      group.test && !group.test.changed && !moved(group) && !group.fell && !dearer(group) && accounted(group),
  );
  const status = (group) => [
    // No test excuses these, so “within chance” would mislead.
    group.fell && group.status !== "regressed"
      ? badge(`▼ ${plural(group.fell, "result")} fell`, "bad")
      : badge(...STATUSES[group.status]),
    (group.fallen_parts ?? []).map((part) => h("div.second", badge(`▼ ${shorten(part.name, 60)}`, "bad"))),
  ];
  const columns = [
    whoColumn,
    { title: "Suite", kind: "left", show: (group) => (group.suite ? suiteName(group.suite) : "All suites") },
    { title: "Baseline", show: (group) => percent(group.before) },
    { title: "Now", show: (group) => [percent(group.after ?? group.score), errorsNote(group)] },
    { title: "Points (95% interval)", show: (group) => (group.test ? difference(group.test) : NONE) },
    { title: "p of a drop", show: (group) => pValue(group.p) },
    { title: "Verdict", kind: "left", show: status },
    groups.some(dearer) && {
      title: "Cost",
      show: (group) => `${dollars(group.cost_before)} → ${dollars(group.cost_after)}`,
    },
    wordsColumn("Criteria", (group) => group.account?.line),
  ];
  const listed = groups.filter((group) => !same.includes(group));
  const order = Object.keys(STATUSES);
  return card(
    "Changes against the baseline",
    [
      accountLine(groups) && `Criteria: ${accountLine(groups)}. `,
      "Scores are on those that both have.",
      view.run.accepted && " This run's results are now the baseline.",
    ],
    pagedTable(
      "Changes against the baseline",
      "comparisons",
      columns.filter(Boolean),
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
      h("details", h("summary", "In the baseline but nowhere in this run"), bullets(gate.lacked)),
  );
}

function changesBlock(title, groups, direction, evidence) {
  // A drop may be significant only in all of an entry's suites together.
  const dropped = view.run.gate.groups.filter((group) => group.status === "regressed");
  const real = (group) =>
    dropped.some((each) => entryOf(each) === entryOf(group) && [null, group.suite].includes(each.suite));
  const rows = sortedBy(groups, (group) => real(group) + (group.status === "regressed"), false).flatMap(
    (group) => group[direction].map((change) => ({ ...change, model: group.model, prompt: group.prompt })),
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
  const cases = unique(rows.map((row) => JSON.stringify([row.suite, row.lang, row.case]))).length;
  const worse = direction === "regressed";
  const explanation = [
    all === cases ? plural(all, "case") : plural(all, "answer"),
    all > cases && all === rows.length && ` to ${plural(cases, "case")}`,
    worse && dropped.length > 0 && ", those of a significant drop first",
    ". ",
    worse && regressionsLink(),
  ];
  const table = pagedTable(title, "answers", columns, rows, worse ? 50 : 10);
  return all > 0 && block(title, explanation, table, listedNote(rows.length, all));
}

/** `all` is how many the selection has, of which the page may hold fewer. */
function criteriaList(label, rows, all, columns) {
  const named = [caseColumn, wordsColumn("Criterion", (item) => item.criterion), ...columns];
  return [pagedTable(label, "criteria", named, rows), listedNote(rows.length, all)];
}

function judgeCard() {
  const [opinions, disagreements] = [selected("second_opinions"), selected("disagreements")];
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
  const explanation = `${view.run.judge ?? "The judge"} disagrees in ${count(disagreements)} of ${plural(opinions, "second opinion")}. The score follows the rules.`;
  const list = criteriaList("Disagreements", view.run.disagreements.filter(inView), disagreements, columns);
  return card("Where the judge disagrees", explanation, list);
}

function unstableCard() {
  const all = selected("unstable");
  const columns = [whoColumn, { title: "Met in", show: (item) => `${item.met} of ${item.samples} samples` }];
  const explanation = "Met in some samples of the same request, and missed in others.";
  const list = criteriaList("Unstable criteria", view.run.unstable.filter(inView), all, columns);
  return all > 0 && card("Unstable criteria", explanation, list);
}

function undiscriminatingCard() {
  const severalModels = (entries) => unique(entries.map((entry) => entry.model)).length > 1;
  if (!severalModels(rankedEntries())) return null;
  const all = undiscriminatingCount(view.run, view.boards);
  const scorers = (row) => [...row.cells.keys()].filter((entry) => row.cells.get(entry).credit != null);
  const rows = (view.run === latest ? heatRows() : [])
    .filter((row) => severalModels(scorers(row)) && allAlike(creditsOf(row)))
    .map((row) => ({ ...row.each, criterion: row.criterion.name, row }));
  const verdict = ({ row }) => {
    const everyone = [...row.cells.values()].every(({ marks }) => marks.every((mark) => mark.credit != null));
    const who = everyone ? "All" : "All that were scored";
    if (row.credit === 1) return badge(`✓ ${who} met it`, "good");
    return row.credit ? badge(`${who} earned ${percent(row.credit, 0)}`) : badge(`✗ ${who} missed it`, "bad");
  };
  const title = "Criteria that separate no models";
  const explanation = all
    ? `On ${plural(all, "criterion", "criteria")} the shown models that were scored all did the same. They may be too easy, too hard or wrongly written.`
    : "There are none.";
  return card(
    title,
    explanation,
    criteriaList(title, rows, all, [{ title: "Verdict", kind: "left", show: verdict }]),
  );
}
