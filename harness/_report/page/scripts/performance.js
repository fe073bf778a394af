// Tab 1: which model to pay for.

function performanceTab() {
  const entries = shownEntries();
  return [answerCard(), leaderboardCard(entries), scatterCard(entries), h("div.columns", expenseCards(entries))];
}

const tile = (title, value, detail) => h("div.tile", h("dt", title), h("dd.value", value), h("dd.muted.small", detail));

/** The run's conclusion. Its statistics are of the whole run, so the filters leave it alone. */
function answerCard() {
  const { run } = view;
  const scored = run.scores.filter((entry) => entry.total);
  const total = (key) => sum(run.scores.map((entry) => entry[key]));
  const [leader] = scored;
  const value = run.scores.find((entry) => entry.label === run.cheapest && entry !== leader);
  const figures = (entry) => `${percent(entry.score)} (${range(entry)})${entry.cost_per_case_usd ? ` · ${dollars(entry.cost_per_case_usd)} a case` : ""}`;
  const answered = run.scores.filter((entry) => entry.replies);
  const judged = run.judge_cost_usd === 0 ? "" : ` · judge ${dollars(run.judge_cost_usd)} more`;
  const tiles = [
    leader && tile(scored.length > 1 ? "Leader" : "Model", modelName(leader), figures(leader)),
    value && tile("Best value", modelName(value), figures(value)),
    tile("Criteria scored", count(total("total")), `${count(total("met"))} met · ${plural(total("errors"), "error")} · ${count(total("skipped"))} skipped`),
    answered.length > 0 && tile("Cost of the replies", dollars(sumKnown(answered.map((entry) => entry.cost_usd))), `Paid by this run: ${dollars(run.spent_usd)}${judged}`),
  ];
  const filtered = (view.suite || view.hidden.size > 0) && hint("This summary is of the whole run, whatever the filters.");
  return h("section.card.stack", h("p.advice", run.advice || plainAdvice(scored)), h("dl.tiles", tiles), filtered, !leader && firstProblems());
}

function plainAdvice(scored) {
  if (!scored.length) return "No criterion was scored, so there is nothing to rank.";
  if (scored.length > 1) return "The leader has no case in common with the others, so they cannot be compared.";
  const [only] = scored;
  return `${only.label} scores ${percent(only.score)} on ${plural(only.cases, "case")}, with a 95% interval of ${range(only)}.`;
}

function firstProblems() {
  if (view.run !== latest) return null;
  const reasons = unique(allCases().flatMap((each) => each.answers.flatMap((answer) => answer.marks.map((mark) => mark.detail)))).filter(Boolean);
  return [bullets(reasons.slice(0, 3)), reasons.length > 3 && hint("The Responses tab has the other reasons.")];
}

function expenseCards(entries) {
  const reasoning = { title: "Share of reasoning", value: (entry) => entry.reasoning_share, format: (share) => percent(share, 0) };
  const measures = [
    [EXPENSES.cost, "Without the judge."],
    [EXPENSES.latency, "From the request to the end of the reply."],
    [reasoning, "Of the output tokens."],
    [EXPENSES.tokens, "Reasoning included."],
  ];
  return measures
    .filter(([{ value }]) => entries.some((entry) => value(entry) > 0))
    .slice(0, 3)
    .map(([{ title, value, format }, explanation]) => card(title, explanation, barChart(title, sortedBy(entries, value, true), value, format)));
}
