// Tab 1: which model to pay for, or how the one model or application did.

const isAlone = () => view.run.scores.length === 1;

function performanceTab() {
  const [first, ...others] = view.boards;
  if (isAlone())
    return [
      answerCard(first),
      bySuiteCard(),
      metricsCard(),
      confusionCard(),
      retrievalCard(),
      missesCard(),
      historyCard(),
    ];
  const more = others.map((board, index) => leaderboardCard(board, index + 1));
  // With one suite the other leaderboards are all that shows their entries.
  const summary = h(
    "summary",
    `${plural(others.length, "more leaderboard")}, of entries that ran other suites`,
  );
  const ontoggle = ({ target }) => (othersAreOpen = target.open);
  return [
    answerCard(first),
    bySuiteCard(),
    leaderboardCard(first, 0),
    more.length > 0 && shownSuites().length > 1
      ? h("details", { open: othersAreOpen, ontoggle }, summary, h("div.stack", more))
      : more,
    scatterCard(first),
    h("div.columns", expenseCards(first)),
    historyCard(),
  ];
}

let othersAreOpen = false;

/** What the one entry missed, and its errors. Regressions come first. */
function missesCard() {
  if (view.run !== latest) return null;
  const rows = shownCases().flatMap((each) =>
    each.criteria.flatMap((criterion) => {
      const all = each.answers.flatMap((answer) =>
        marksOf([answer], criterion).map((mark) => ({ answer, mark })),
      );
      const bad = all.filter(({ mark }) => ["missed", "error"].includes(mark.outcome));
      return bad.length
        ? [{ each, ...bad[0], samples: all.length > 1 && `In ${bad.length} of ${all.length} samples` }]
        : [];
    }),
  );
  const urgency = ({ answer, mark }) => (isRegression(answer, mark) ? 0 : mark.outcome === "error" ? 1 : 2);
  const name = ({ each, answer, samples }) =>
    link(toCase(each, samples ? sampleName(each, answer.entry, answer.sample) : []), shorten(each.name, 80));
  const line = (row) =>
    h(
      "li.mark",
      sign(row.mark.outcome),
      h(
        "div",
        name(row),
        ` · ${shorten(row.mark.criterion.name, 60)} `,
        !urgency(row) && badge("▼ Regressed", "bad"),
        hint(row.samples && `${row.samples}: `, row.mark.detail),
      ),
    );
  const list = (some) => h("ul.marks", { "aria-label": "Misses" }, some.map(line));
  const title = rows.some(({ mark }) => mark.outcome === "error") ? "Misses and errors" : "Misses";
  return (
    selected("total") > 0 &&
    card(
      title,
      !rows.length && "There are none.",
      !holdsEveryResult() && clippingNote(),
      rows.length > 0 && paged(sortedBy(rows, urgency, true), 10, "criteria", list, "misses"),
    )
  );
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
  const scope =
    board.suites.length < shownSuites().length &&
    `, on ${board.suites.length} of ${shownSuites().length} suites`;
  const tiles = [
    leader && compared && tile("Leader", modelName(leader), [figures(leader), scope]),
    leader && board.rows.length === 1 && tile("Score", percent(leader.score), aloneFigures(leader, board)),
    board.cheapest?.standing.difference &&
      tile("Cheapest with no clear gap", modelName(board.cheapest), [figures(board.cheapest), scope]),
    tile(
      "Criteria scored",
      count(selected("total")),
      `${count(selected("met"))} met · ${plural(selected("errors"), "error")} · ${count(selected("skipped"))} skipped`,
    ),
    costTile(),
    isAlone() &&
      leader?.latency_s != null &&
      tile("Median latency", seconds(leader.latency_s), tokensLine(leader)),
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

function aloneFigures(entry, board) {
  const floor = floorOf(entry, board.suites);
  const [score, low, high] = entry.corrected ?? [];
  const parts = [
    `95% interval ${range(entry)}`,
    entry.with_errors && errorRange(entry),
    floor != null && `no skill gets ${percent(floor)}`,
    entry.corrected && `corrected by your grades: ${percent(score)} (${range({ low, high })})`,
  ];
  return parts.filter(Boolean).join(" · ");
}

const tokensLine = ({ input_tokens: sent, output_tokens: received }) =>
  sent != null && `${count(sent)} tokens in, ${count(received)} out, in all`;

function costTile() {
  const { run, suite, whole } = view;
  const answered = rankedEntries()
    .map((entry) => (suite ? entry.suites[suite] : entry))
    .filter((entry) => entry.replies || entry.total);
  const [judge, user] = [run.judge_costs, run.user_costs].map(selectedCost);
  const details = [
    judge !== 0 && `Plus the judge: ${dollars(judge)}`,
    user !== 0 && `Plus the simulated user: ${dollars(user)}`,
    run.set_up_cost_usd !== 0 && `Plus set-up: ${dollars(run.set_up_cost_usd)}`,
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
  const entries = mainEntries();
  const floor = {
    label: "The best score of a responder with no skill",
    name: "No skill",
    suites: view.run.floor,
  };
  const rows = [...entries, ...(suites.some((suite) => own(floor.suites, suite)) ? [floor] : [])];
  const explain = (tally) =>
    tally.responder ?? `${plural(tally.cases, "case")}; 95% interval ${range(tally)}`;
  const columns = suites.map((suite) =>
    shadeColumn(suiteName(suite), (row) => own(row.suites, suite), explain),
  );
  // A total means something only where all ran the same suites.
  const ran = (entry) =>
    suites.filter((name) => own(entry.suites, name)?.total || own(entry.suites, name)?.errors);
  const money = dollarColumn(entries.map((entry) => entry.cost_usd));
  const totals = [
    entries.every((entry) => sameList(ran(entry), ran(entries[0]))) && {
      title: "Total",
      show: (row) => (row === floor ? NONE : [scoreCell(row), hint(range(row))]),
      sort: (row) => row.score,
      bestHigh: true,
    },
    entries.some((entry) => entry.cost_usd !== 0) && {
      title: "Cost",
      show: (row) => (row === floor ? NONE : money(row.cost_usd)),
      sort: (row) => row.cost_usd,
    },
  ].filter(Boolean);
  const others = rankedEntries().length - entries.length;
  const explanation = [
    "A dash means that the model did not run that suite. ",
    rows.includes(floor) &&
      "“No skill” is the best score of a responder that ignores or echoes the question. ",
    others > 0 && `The leaderboards below have ${plural(others, "other prompt")}.`,
  ];
  // On a phone only the first columns are in view.
  const figures = innerWidth > 640 ? [...columns, ...totals] : [...totals, ...columns];
  return card("Score by suite", explanation, dataTable("Score by suite", [modelColumn, ...figures], rows));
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
