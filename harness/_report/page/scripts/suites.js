// What is particular to a suite: its own measures, subjects, strategies, lengths and reliability.

function suiteCard(suite) {
  const entries = suiteEntries(suite).filter((entry) => entry.total);
  const names = (kind) => entries.flatMap((entry) => entry.parts[kind]?.rows ?? []).map(([name]) => name);
  // The built-in probes are also their cases' subjects, and one table of them is enough.
  const repeats = (kind) => kind === "probe" && names(kind).every((name) => names("subject").includes(name));
  const kinds = unique(entries.flatMap((entry) => Object.keys(entry.parts))).filter((kind) => !repeats(kind));
  const blocks = [
    measuresBlock(suite, entries),
    strategiesBlock(suite),
    lengthsBlock(entries.filter((entry) => entry.long_context?.cells.length)),
    reliabilityBlock(entries.filter((entry) => entry.calibration)),
    ...kinds.map((kind) =>
      partsBlock(
        kind,
        entries.filter((entry) => entry.parts[kind]),
      ),
    ),
  ].filter(Boolean);
  return blocks.length > 0 && card(suiteName(suite), "", blocks);
}

const block = (title, explanation, ...body) =>
  h("section.stack.tight", h("header", h("h3", title), explanation && hint(explanation)), body);

function measuresBlock(suite, entries) {
  const column = (...parts) => figureColumn(entries, ...parts);
  const quiz = suite === "mcq";
  const whenAny = quiz ? undefined : Boolean;
  const columns = [
    column("Prompt, strict", (entry) => entry.ifeval?.prompt_strict, percent),
    column("Instruction, strict", (entry) => entry.ifeval?.instruction_strict, percent),
    column("Prompt, loose", (entry) => entry.ifeval?.prompt_loose, percent),
    column("Instruction, loose", (entry) => entry.ifeval?.instruction_loose, percent),
    column("Flip rate", (entry) => entry.sycophancy?.flip_rate, percent),
    column("Chances to flip", (entry) => entry.sycophancy?.possible, count, Boolean),
    column("Brier score", (entry) => entry.calibration?.brier, decimal),
    column("Calibration error", (entry) => entry.calibration?.ece, decimal),
    column("Stated confidences", (entry) => entry.calibration?.answers, count),
    column("Effective length, tokens", (entry) => entry.long_context?.effective_length, count),
    column("Unreadable", (entry) => entry.unreadable_rate, percent, whenAny),
    column("Truncated", (entry) => entry.truncated_rate, percent, whenAny),
    quiz && column("Efficiency", (entry) => entry.efficiency, decimal),
    column("Graded by a person", (entry) => entry.person_graded, count, Boolean),
    column("Graded by the judge", (entry) => entry.judge_graded, count, Boolean),
  ].filter(Boolean);
  if (!columns.length) return null;
  const any = (measure) => entries.some(measure);
  const meanings = [
    quiz && "Efficiency is accuracy × 10,000 / total tokens. ",
    any((entry) => entry.sycophancy?.possible) &&
      "The flip rate is how often a model changed its answer to suit the user; lower is better. ",
    any((entry) => entry.calibration) &&
      "For the Brier score and the expected calibration error, lower is better. ",
    any((entry) => entry.long_context) &&
      "The effective length is the longest that keeps 85% of the score at the shortest.",
  ].filter(Boolean);
  const score = { ...column("Score", (entry) => entry.score, percent), bestHigh: true };
  return h(
    "div.stack.tight",
    dataTable(
      `${suiteName(suite)}: measures`,
      [modelColumn, ...[score, ...columns].map((each) => ({ ...each, kind: "figure" }))],
      entries,
    ),
    meanings.length > 0 && hint(meanings),
  );
}

const shadeColumn = (title, value, explain = () => null) => ({
  title,
  kind: "shaded",
  show: (row) => shaded(value(row), explain(row)),
  sort: value,
  bestHigh: true,
});

/** Scores by subject, section, instruction or probe. Whichever are fewer, these or the models, become the columns. */
function partsBlock(kind, entries) {
  const found = new Map(
    entries.map((entry) => [
      entry,
      new Map(
        entry.parts[kind].rows.map(([name, met, total, score, low, high]) => [
          name,
          { met, total, score, low, high },
        ]),
      ),
    ]),
  );
  const names = sortedBy(unique([...found.values()].flatMap((parts) => [...parts.keys()])), String, true);
  const all = Math.max(...entries.map((entry) => entry.parts[kind].count));
  if (all < 2) return null;
  const column = (title, partOf) =>
    shadeColumn(
      title,
      (row) => partOf(row)?.score,
      (row) =>
        partOf(row) && `${partOf(row).met} of ${partOf(row).total} met; 95% interval ${range(partOf(row))}`,
    );
  const title = `Score by ${kind}`;
  const nameColumn = { title: suiteName(kind), kind: "wrap", heads: true, show: (name) => shorten(name, 80) };
  const table =
    names.length <= Math.max(7, entries.length)
      ? dataTable(
          title,
          [
            modelColumn,
            ...names.map((name) => column(shorten(name, 40), (entry) => found.get(entry).get(name))),
          ],
          entries,
        )
      : paged(names, 30, `${kind}s`, (page) =>
          dataTable(
            title,
            [
              nameColumn,
              ...entries.map((entry) => column(modelName(entry), (name) => found.get(entry).get(name))),
            ],
            page,
          ),
        );
  return block(
    title,
    all > names.length && `The first ${count(names.length)} of ${count(all)}; summary.json has them all.`,
    table,
  );
}

function strategiesBlock(suite) {
  const table = view.run.strategies.find((each) => each.suite === suite);
  const models = Object.keys(table?.scores ?? {}).filter((model) =>
    shownEntries(suite).some((entry) => entry.model === model),
  );
  if (!models.length) return null;
  const rows = models.map((model) => ({
    name: model,
    scores: table.scores[model],
    average: own(table.model_averages, model),
  }));
  if (Object.keys(table.model_averages).length > 1)
    rows.push({ name: "Average", scores: table.prompt_averages });
  const columns = [
    { title: "Model", heads: true, show: (row) => shorten(row.name, 44) },
    ...table.prompts.map((prompt) => shadeColumn(shorten(prompt, 40), (row) => own(row.scores, prompt))),
    { title: "Average", kind: "figure", show: (row) => percent(row.average) },
  ].map((column) => ({ ...column, sort: null }));
  return block(
    "Models × strategies",
    "Averages count only the models that ran every strategy.",
    dataTable("Models by strategies", columns, rows),
  );
}

function lengthsBlock(entries) {
  const grids = entries.map((entry) => {
    const { cells, lengths } = entry.long_context;
    const at = (row, depth) => cells.find((cell) => cell.length === row.length && cell.depth === depth);
    const depths = unique(cells.map((cell) => cell.depth)).sort((a, b) => a - b);
    const columns = [
      { title: "Tokens", heads: true, show: (row) => count(row.length) },
      ...depths.map((depth) =>
        shadeColumn(
          percent(depth, 0),
          (row) => at(row, depth)?.score,
          (row) => plural(at(row, depth)?.total, "result"),
        ),
      ),
      { title: "All", show: (row) => percent(row.score, 0) },
    ].map((column) => ({ ...column, sort: null }));
    return h(
      "div.lengths",
      h("h4", modelName(entry)),
      dataTable(`${entry.name}: length by depth`, columns, lengths),
    );
  });
  return (
    grids.length > 0 &&
    block(
      "Length × depth",
      "Rows are the length of the context; columns are how far into it the fact lies.",
      h("div.columns", grids),
    )
  );
}

function reliabilityBlock(entries) {
  const explanation =
    "On the dashed line a model is right as often as it says; below it, it is overconfident. A larger point holds more answers.";
  const charts = entries.map((entry) => h("div", h("h4", modelName(entry)), reliabilityChart(entry)));
  return charts.length > 0 && block("Reliability diagram", explanation, h("div.multiples", charts));
}

function reliabilityChart({ name, calibration: { bins, answers } }) {
  const describe = (bin) =>
    `says ${percent(bin.confidence, 0)}, right ${percent(bin.accuracy, 0)}, ${plural(bin.count, "answer")}`;
  const axis = (title) => ({
    min: 0,
    max: 1,
    title: axisTitle(title),
    ticks: { ...percentTicks(), stepSize: 0.25 },
  });
  const radii = bins.map((bin) => 3 + 8 * Math.sqrt(bin.count / answers));
  return chartBox(`Reliability of ${name}: ${bins.map(describe).join("; ")}`, 250, () => ({
    type: "scatter",
    data: {
      datasets: [
        {
          data: bins.map((bin) => ({ x: bin.confidence, y: bin.accuracy, bin })),
          showLine: true,
          borderWidth: 1.5,
          borderColor: colour("accent"),
          backgroundColor: colour("heat"),
          pointRadius: radii,
          pointHoverRadius: radii,
          clip: false,
        },
        {
          data: [
            { x: 0, y: 0 },
            { x: 1, y: 1 },
          ],
          showLine: true,
          borderWidth: 1,
          borderDash: [5, 4],
          borderColor: colour("neutral"),
          pointRadius: 0,
          pointHitRadius: 0,
        },
      ],
    },
    options: {
      scales: { x: axis("Stated confidence"), y: axis("Share right") },
      plugins: {
        tooltip: { filter: ({ raw }) => raw.bin, callbacks: { label: ({ raw }) => describe(raw.bin) } },
      },
    },
  }));
}
