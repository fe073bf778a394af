// The sortable leaderboard.

const STANDINGS = {
  leader: ["★ Leader", "accent"],
  tied: ["≈ No clear gap", ""],
  behind: ["▼ Behind", "bad"],
  ahead: ["▲ Ahead", "good"],
  unknown: ["No shared case", ""],
};

function scoreCell(entry) {
  if (entry.score == null) return h("span.muted", entry.errors ? "errors only" : "not scored");
  return h("strong", percent(entry.score));
}

function intervalCell(entry) {
  if (entry.score == null) return NONE;
  const style = ["low", "high", "score"].map((key) => `--${key}: ${entry[key] * 100}%`).join(";");
  return h("span.interval", h("span.track", { style, "aria-hidden": "true" }), h("span.muted", range(entry)));
}

function standingCell({ standing, total, label }) {
  if (!total) return NONE;
  const test = standing.difference;
  const title =
    test &&
    `${difference(test)} points on ${plural(test.cases, "shared case")}; corrected p ${pValue(standing.p)}`;
  const cheapest = label === view.run.cheapest && standing.verdict !== "leader";
  return h(
    "span",
    { title },
    badge(...STANDINGS[standing.verdict]),
    cheapest && h("div.second", badge("Cheapest of these", "good")),
  );
}

function leaderboardCard(entries) {
  const column = (...parts) => figureColumn(entries, ...parts);
  const compared = entries.some((entry) => entry.standing?.difference);
  const priced = entries.some((entry) => entry.cost_usd !== 0);
  const columns = [
    entries.length > 1 && {
      title: "#",
      kind: "muted",
      show: (entry) => (entry.total ? count(entries.indexOf(entry) + 1) : NONE),
      sort: (entry) => entries.indexOf(entry),
    },
    modelColumn,
    { title: "Score", show: scoreCell, sort: (entry) => entry.score, bestHigh: true },
    { title: "95% interval", kind: "left", show: intervalCell, sort: (entry) => entry.low, bestHigh: true },
    compared && {
      title: "Against the leader",
      kind: "left",
      show: standingCell,
      sort: ({ standing }) => (standing.verdict === "leader" ? 0 : standing.difference?.mean),
      bestHigh: true,
    },
    {
      title: "Met",
      show: (entry) => `${count(entry.met)}/${count(entry.total)}`,
      sort: (entry) => entry.met,
      bestHigh: true,
    },
    column("Cases", (entry) => entry.cases, count),
    column(
      "Errors",
      (entry) => entry.errors,
      (errors) => (errors ? badge(`! ${count(errors)}`, "warn") : "0"),
      Boolean,
    ),
    column("Skipped", (entry) => entry.skipped, count, Boolean),
    column(
      "Cost",
      (entry) => entry.cost_usd,
      dollars,
      () => true,
    ),
    priced && column("Per case", (entry) => entry.cost_per_case_usd, dollars),
    column(
      "Judge cost",
      (entry) => entry.judge_cost_usd,
      dollars,
      (cost) => cost !== 0,
    ),
    column("Latency", (entry) => entry.latency_s, seconds),
    column("Tokens in", (entry) => entry.input_tokens, count),
    column("Tokens out", (entry) => entry.output_tokens, count),
    column(
      "Reasoning",
      (entry) => entry.reasoning_share,
      (share) => percent(share, 0),
      Boolean,
    ),
  ];
  const explanation = [
    "A score is the credit earned over the criteria scored; errors and skips never count. ",
    compared &&
      "“No clear gap” means that a paired test on the shared cases cannot tell the model from the leader.",
    view.suite &&
      view.run.suites.length > 1 &&
      "Gaps to the leader are tested on all suites together, so they are not shown for one.",
  ];
  return card(
    view.suite ? `Leaderboard: ${suiteName(view.suite)}` : "Leaderboard",
    explanation,
    dataTable("Leaderboard", columns.filter(Boolean), entries),
  );
}
