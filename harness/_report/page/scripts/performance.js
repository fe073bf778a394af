// Tab 1: which model to pay for.

function performanceTab() {
  const entries = shownEntries();
  return [
    answerCard(),
    leaderboardCard(entries),
    bySuiteCard(entries),
    scatterCard(),
    h("div.columns", expenseCards(entries)),
  ];
}

const tile = (title, value, detail) =>
  h("div.tile", h("dt", title), h("dd.value", value), h("dd.muted.small", detail));

/** The run's conclusion. Its statistics are of the whole run, so the filters leave it alone. */
function answerCard() {
  const { run } = view;
  const scored = run.scores.filter((entry) => entry.total);
  const total = (key) => sum(run.scores.map((entry) => entry[key]));
  const [leader] = scored;
  const value = run.scores.find((entry) => entry.label === run.cheapest && entry !== leader);
  const figures = (entry) =>
    `${percent(entry.score)} (${range(entry)})${entry.cost_per_case_usd ? ` · ${dollars(entry.cost_per_case_usd)} a case` : ""}`;
  const answered = run.scores.filter((entry) => entry.replies);
  const judged = run.judge_cost_usd === 0 ? "" : `Plus the judge: ${dollars(run.judge_cost_usd)} · `;
  const tiles = [
    leader && tile(scored.length > 1 ? "Leader" : "Model", modelName(leader), figures(leader)),
    value && tile("Cheapest with no clear gap", modelName(value), figures(value)),
    tile(
      "Criteria scored",
      count(total("total")),
      `${count(total("met"))} met · ${plural(total("errors"), "error")} · ${count(total("skipped"))} skipped`,
    ),
    answered.length > 0 &&
      tile(
        "Cost of the replies",
        dollars(sumKnown(answered.map((entry) => entry.cost_usd))),
        `${judged}Paid by this run: ${dollars(run.spent_usd)}`,
      ),
  ];
  const filtered =
    (view.suite || view.hidden.size > 0) && hint("This summary is of the whole run, whatever the filters.");
  return h(
    "section.card.stack",
    h("p.advice", run.advice || plainAdvice(scored)),
    h("dl.tiles", tiles),
    filtered,
    !leader && firstProblems(),
  );
}

function plainAdvice(scored) {
  if (!scored.length) return "No criterion was scored, so there is nothing to rank.";
  if (scored.length > 1)
    return "The leader has no case in common with the others, so they cannot be compared.";
  const [only] = scored;
  return `${only.label} scores ${percent(only.score)} on ${plural(only.cases, "case")}, with a 95% interval of ${range(only)}.`;
}

function firstProblems() {
  if (view.run !== latest) return null;
  const reasons = unique(
    allCases().flatMap((each) => each.answers.flatMap((answer) => answer.marks.map((mark) => mark.detail))),
  ).filter(Boolean);
  return [
    bullets(reasons.slice(0, 3)),
    reasons.length > 3 && hint("The Responses tab has the other reasons."),
  ];
}

/** When models ran different suites, this is the fair way to read them. Otherwise the Quality tab has it. */
function bySuiteCard(entries) {
  const suites = shownSuites();
  if (suites.length < 2 || view.run.same_cases) return null;
  const columns = suites.map((suite) => {
    const of = (entry) => own(entry.suites, suite);
    return shadeColumn(
      suiteName(suite),
      (entry) => of(entry)?.score,
      (entry) => of(entry) && `${plural(of(entry).cases, "case")}; 95% interval ${range(of(entry))}`,
    );
  });
  return card(
    "Score by suite",
    "A dash means that the model has no score in that suite.",
    dataTable("Score by suite", [modelColumn, ...columns], entries),
  );
}

function expenseCards(entries) {
  const reasoning = {
    title: "Share of reasoning",
    value: (entry) => entry.reasoning_share,
    format: (share) => percent(share, 0),
  };
  const measures = [
    [EXPENSES.cost, "Without the judge."],
    [EXPENSES.latency, "From the request to the end of the reply."],
    [reasoning, "Of the output tokens."],
    [EXPENSES.tokens, "Reasoning included."],
  ];
  return measures
    .filter(([{ value }]) => entries.some((entry) => value(entry) > 0))
    .slice(0, 3)
    .map(([{ title, value, format }, explanation]) =>
      card(title, explanation, barChart(title, sortedBy(entries, value, true), value, format)),
    );
}
