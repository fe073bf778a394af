// Tab 1: which model to pay for.

function performanceTab() {
  const [first] = view.boards;
  return [
    answerCard(first),
    view.boards.map(leaderboardCard),
    bySuiteCard(),
    scatterCard(first),
    h("div.columns", expenseCards(first)),
  ];
}

const tile = (title, value, detail) =>
  h("div.tile", h("dt", title), h("dd.value", value), h("dd.muted.small", detail));

/** The conclusion of the first leaderboard, and the totals of the selection. */
function answerCard(board) {
  const ranked = board.rows.filter(isRanked);
  const leader = ranked.find((entry) => entry.standing.verdict === "leader");
  const compared = ranked.some((entry) => entry.standing.difference);
  const figures = (entry) =>
    [
      `${percent(entry.score)} (${range(entry)})`,
      entry.with_errors && errorRange(entry),
      entry.cost_per_case_usd && `${dollars(entry.cost_per_case_usd)} a case`,
    ]
      .filter(Boolean)
      .join(" · ");
  const tiles = [
    leader &&
      (compared || board.rows.length === 1) &&
      tile(compared ? "Leader" : "Model", modelName(leader), figures(leader)),
    board.cheapest?.standing.difference &&
      tile("Cheapest with no clear gap", modelName(board.cheapest), figures(board.cheapest)),
    tile(
      "Criteria scored",
      count(selected("total")),
      `${count(selected("met"))} met · ${plural(selected("errors"), "error")} · ${count(selected("skipped"))} skipped`,
    ),
    costTile(),
  ];
  return h(
    "section.card.stack",
    board.warnings.map(caution),
    h("p.advice", board.advice || plainAdvice(board.rows)),
    earlyStopping(),
    h("dl.tiles", tiles),
    !ranked.length && firstProblems(),
  );
}

function costTile() {
  const { run, suite, whole } = view;
  const answered = rankedEntries()
    .map((entry) => (suite ? entry.suites[suite] : entry))
    .filter((entry) => entry.replies);
  const judge = whole ? run.judge_cost_usd : sumKnown(answered.map((entry) => entry.judge_cost_usd));
  const details = [
    judge !== 0 && `Plus the judge: ${dollars(judge)}`,
    `Paid by ${whole ? "this" : "the whole"} run: ${dollars(run.spent_usd)}`,
    run.possibly_billed_usd > 0 && `abandoned calls may add ${dollars(run.possibly_billed_usd)}`,
  ];
  const cost = dollars(sumKnown(answered.map((entry) => entry.cost_usd)));
  return answered.length > 0 && tile("Cost of the replies", cost, details.filter(Boolean).join(" · "));
}

function earlyStopping() {
  const { settled } = view.run;
  const general =
    "This run could stop early, on all its suites and entries. The intervals and tests allow for that.";
  return settled && h("p.banner.accent", view.whole ? settled : general);
}

function plainAdvice(rows) {
  const ranked = rows.filter(isRanked);
  if (!rows.some((row) => row.total)) return "No criterion was scored, so there is nothing to rank.";
  if (!ranked.length) return "Over a tenth of the criteria are errors, so nothing is ranked.";
  if (ranked.length > 1)
    return "The first has no case in common with the others, so they cannot be compared.";
  const [only] = ranked;
  const errors = only.with_errors ? ` (${errorRange(only)})` : "";
  return `${only.label} scores ${percent(only.score)}${errors} on ${plural(only.cases, "case")}, with a 95% interval of ${range(only)}.`;
}

function firstProblems() {
  if (view.run !== latest) return null;
  const marks = shownCases().flatMap((each) => each.answers.flatMap((answer) => answer.marks));
  const reasons = unique(marks.filter((mark) => mark.credit == null).map((mark) => mark.detail)).filter(
    Boolean,
  );
  return [
    bullets(reasons.slice(0, 3)),
    reasons.length > 3 && hint("The Responses tab has the other reasons."),
  ];
}

function bySuiteCard() {
  const suites = shownSuites();
  if (suites.length < 2) return null;
  const floor = {
    label: "The best score of a responder with no skill",
    name: "Floor",
    suites: view.run.floor,
  };
  const rows = [...rankedEntries(), ...(suites.some((suite) => own(floor.suites, suite)) ? [floor] : [])];
  const explain = (tally) =>
    tally.responder ?? `${plural(tally.cases, "case")}; 95% interval ${range(tally)}`;
  const columns = suites.map((suite) =>
    shadeColumn(suiteName(suite), (row) => own(row.suites, suite), explain),
  );
  return card(
    "Score by suite",
    "A dash means no score in that suite.",
    dataTable("Score by suite", [modelColumn, ...columns], rows),
  );
}

function expenseCards({ rows: entries }) {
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
    .map(([{ title, value, format }, explanation]) => {
      const write = format === dollars ? dollarColumn(entries.map(value)) : format;
      const scope = view.boards.length > 1 && " On the first leaderboard's suites.";
      return card(title, [explanation, scope], barChart(title, sortedBy(entries, value, true), value, write));
    });
}
