// What is particular to a suite: its own measures, subjects and strategies.

function suiteCard(suite) {
  const entries = suiteEntries(suite).filter((entry) => entry.total);
  const kinds = unique(entries.flatMap((entry) => Object.keys(entry.parts)));
  const titles = unique(entries.flatMap((entry) => figuresOf(entry).map((figure) => figure.table)));
  const blocks = [
    measuresBlock(suite, entries),
    strategiesBlock(suite),
    ...titles.filter(Boolean).map((title) => figuresBlock(title, entries)),
    curvesBlock(entries.filter((entry) => entry.measures?.curves.length)),
    ...kinds.map((kind) =>
      partsBlock(
        suite,
        kind,
        entries.filter((entry) => entry.parts[kind]),
      ),
    ),
  ].filter(Boolean);
  return blocks.length > 0 && card(suiteName(suite), "", blocks);
}

const block = (title, explanation, ...body) =>
  h("section.stack.tight", h("header", h("h3", title), explanation && hint(explanation)), body);

const figuresOf = (entry) => entry.measures?.figures ?? [];

function measuresBlock(suite, entries) {
  const column = (...parts) => figureColumn(entries, ...parts);
  const quiz = entries.some((entry) => entry.unreadable_rate != null);
  const whenAny = quiz ? undefined : Boolean;
  const main = (entry) => figuresOf(entry).filter((figure) => !figure.table);
  const columns = [
    ...unique(entries.flatMap((entry) => main(entry).map((figure) => figure.column))).map((name) => ({
      title: suiteName(name),
      show: (entry) => main(entry).find((figure) => figure.column === name)?.text ?? "–",
    })),
    column("Unreadable", (entry) => entry.unreadable_rate, percent, whenAny),
    column("Truncated", (entry) => entry.truncated_rate, percent, whenAny),
    quiz && column("Efficiency", (entry) => entry.efficiency, decimal),
    column("Graded by a person", (entry) => entry.person_graded, count, Boolean),
    column("Graded by the judge", (entry) => entry.judge_graded, count, Boolean),
  ].filter(Boolean);
  if (!columns.length) return null;
  const meanings = [
    quiz && "Efficiency is accuracy × 10,000 / total tokens. ",
    ...unique(entries.map((entry) => entry.measures?.help)),
  ].filter(Boolean);
  const score = { title: "Score", show: scoreCell, sort: (entry) => entry.score, bestHigh: true };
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

/** Scores by subject or section. Whichever are fewer, these or the models, become the columns. */
function partsBlock(suite, kind, entries) {
  const found = new Map(
    entries.map((entry) => [
      entry,
      new Map(
        entry.parts[kind].rows.map(([name, met, total, with_errors, score, low, high]) => [
          name,
          { met, total, with_errors, score, low, high },
        ]),
      ),
    ]),
  );
  const names = sortedBy(unique([...found.values()].flatMap((parts) => [...parts.keys()])), String, true);
  const all = Math.max(...entries.map((entry) => entry.parts[kind].count));
  if (all < 2) return null;
  const column = (title, partOf) =>
    shadeColumn(title, partOf, (part) => `${part.met} of ${part.total} met; 95% interval ${range(part)}`);
  const title = `Score by ${kind}`;
  const label = `${suiteName(suite)} by ${kind}`;
  const nameColumn = { title: suiteName(kind), kind: "wrap", heads: true, show: (name) => shorten(name, 80) };
  const byName = () => names.map((name) => column(shorten(name, 40), (entry) => found.get(entry).get(name)));
  const byModel = () =>
    entries.map((entry) => column(modelName(entry), (name) => found.get(entry).get(name)));
  const table =
    names.length <= Math.max(7, entries.length)
      ? dataTable(label, [modelColumn, ...byName()], entries)
      : dataTable(label, [nameColumn, ...byModel()], names, [30, `${kind}s`]);
  return block(
    title,
    all > names.length && `The first ${count(names.length)} of ${count(all)}; summary.json has them all.`,
    table,
  );
}

function strategiesBlock(suite) {
  const entries = suiteEntries(suite).filter(isRanked);
  const prompts = unique(entries.map((entry) => entry.prompt)).sort((a, b) =>
    inOrderOf([a !== "baseline", a], [b !== "baseline", b]),
  );
  if (prompts.length < 2) return null;
  const rows = unique(entries.map((entry) => entry.model)).map((name) => {
    const tallies = prompts.map((prompt) =>
      entries.find((one) => one.model === name && one.prompt === prompt),
    );
    return { name, tallies, mean: tallies.every(Boolean) ? average(tallies.map((one) => one.score)) : null };
  });
  const full = rows.filter((row) => row.mean != null);
  const means = prompts.map((_, at) => ({ score: average(full.map((row) => row.tallies[at].score)) }));
  if (full.length > 1) rows.push({ name: "Average", tallies: means });
  const columns = [
    { title: "Model", heads: true, show: (row) => shorten(row.name, 44) },
    ...prompts.map((prompt, at) => shadeColumn(shorten(prompt, 40), (row) => row.tallies[at])),
    { title: "Average", kind: "figure", show: (row) => percent(row.mean) },
  ].map((column) => ({ ...column, sort: null }));
  return block(
    "Models × prompts",
    "Averages count only the models that ran every prompt.",
    dataTable("Models by prompts", columns, rows),
  );
}

/** One of a suite's own tables. */
function figuresBlock(title, entries) {
  const rows = entries.flatMap((entry) => {
    const figures = figuresOf(entry).filter((figure) => figure.table === title);
    return unique(figures.map((figure) => figure.row)).map((row) => ({
      name: `${entry.name} ${row}`,
      cells: new Map(figures.filter((figure) => figure.row === row).map((figure) => [figure.column, figure])),
    }));
  });
  const columns = unique(rows.flatMap((row) => [...row.cells.keys()])).map((name) =>
    rows.some((row) => row.cells.get(name)?.shade != null)
      ? shadeColumn(name, (row) => ({ score: row.cells.get(name)?.shade }))
      : { title: name, kind: "figure", show: (row) => row.cells.get(name)?.text ?? "–" },
  );
  const first = { title: "Model", heads: true, show: (row) => row.name };
  return block(`Score ${title}`, "", dataTable(`Score ${title}`, [first, ...columns], rows));
}

function curvesBlock(entries) {
  const charts = entries.flatMap((entry) =>
    entry.measures.curves.map((curve) => h("div", h("h4", modelName(entry)), curveChart(entry.name, curve))),
  );
  return charts.length > 0 && block(entries[0].measures.curves[0].title, "", h("div.multiples", charts));
}

function curveChart(name, curve) {
  const bins = curve.points.map(([x, y, weight]) => ({ x, y, weight }));
  const total = bins.reduce((sum, bin) => sum + bin.weight, 0);
  const describe = (bin) =>
    `${curve.x} ${percent(bin.x, 0)}, ${curve.y} ${percent(bin.y, 0)} (${bin.weight})`;
  const axis = (title) => ({
    min: 0,
    max: 1,
    title: axisTitle(title),
    ticks: { ...percentTicks(), stepSize: 0.25 },
  });
  const radii = bins.map((bin) => 3 + 8 * Math.sqrt(bin.weight / total));
  return chartBox(`${curve.title} of ${name}: ${bins.map(describe).join("; ")}`, 250, () => ({
    type: "scatter",
    data: {
      datasets: [
        {
          data: bins.map((bin) => ({ ...bin, bin })),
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
      scales: { x: axis(curve.x), y: axis(curve.y) },
      plugins: {
        tooltip: { filter: ({ raw }) => raw.bin, callbacks: { label: ({ raw }) => describe(raw.bin) } },
      },
    },
  }));
}
