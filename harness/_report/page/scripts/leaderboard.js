// A sortable leaderboard.

const STANDINGS = {
  leader: ["★ Leader", "accent"],
  tied: ["≈ No clear gap", ""],
  behind: ["▼ Behind", "bad"],
  ahead: ["▲ Ahead", "good"],
  unknown: ["No shared case", ""],
  unranked: ["! Not ranked", "warn"],
};

function scoreCell(entry) {
  if (entry.score == null) return h("span.muted", entry.errors ? "errors only" : "not scored");
  return [h("strong", percent(entry.score)), errorsNote(entry)];
}

function intervalCell(entry, floor) {
  if (entry.score == null) return NONE;
  const style = ["low", "high", "score"].map((key) => `--${key}: ${entry[key] * 100}%`).join(";");
  const mark = floor != null && h("span.floor", { style: `left: ${floor * 100}%` });
  return h(
    "span.interval",
    h("span.track", { style, "aria-hidden": "true" }, mark),
    h("span.muted", range(entry)),
  );
}

function standingCell(entry, { cheapest }) {
  const { standing } = entry;
  if (!entry.total) return NONE;
  const test = standing.difference;
  const title =
    test &&
    `${difference(test)} points on ${plural(test.cases, "shared case")}; corrected p ${pValue(standing.p)}`;
  return h(
    "span",
    { title },
    badge(...STANDINGS[standing.verdict]),
    test && entry === cheapest && h("div.second", badge("Cheapest of these", "good")),
  );
}

function leaderboardCard(board, index) {
  const entries = board.rows;
  const column = (...parts) => figureColumn(entries, ...parts);
  const has = (verdict) => entries.some((entry) => entry.standing.verdict === verdict);
  const compared = has("leader") && entries.some((entry) => entry.standing.difference);
  const priced = entries.some((entry) => entry.cost_usd !== 0);
  const floor = (entry) => floorOf(entry, board.suites);
  const floors = column("Floor", floor, (value) => h("span.muted", percent(value)));
  const corrected = entries.some((entry) => entry.corrected);
  const columns = [
    compared && {
      title: "#",
      kind: "muted.place",
      show: (entry) => (isRanked(entry) ? count(entries.indexOf(entry) + 1) : NONE),
      sort: (entry) => entries.indexOf(entry),
    },
    modelColumn,
    { title: "Score", show: scoreCell, sort: (entry) => entry.score, bestHigh: true },
    {
      title: "95% interval",
      kind: "left",
      show: (entry) => intervalCell(entry, floor(entry)),
      sort: (entry) => entry.low,
      bestHigh: true,
    },
    column(
      "Cost",
      (entry) => entry.cost_usd,
      dollars,
      () => true,
    ),
    corrected && {
      title: "Corrected",
      show: ({ corrected: it }) => (it ? `${percent(it[0])} (${range({ low: it[1], high: it[2] })})` : NONE),
      sort: (entry) => entry.corrected?.[0],
      bestHigh: true,
    },
    (compared || has("unranked")) && {
      title: "Against the leader",
      kind: "left",
      show: (entry) => standingCell(entry, board),
      sort: ({ standing }) => (standing.verdict === "leader" ? 0 : standing.difference?.mean),
      bestHigh: true,
    },
    floors,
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
    priced && column("Per case", (entry) => entry.cost_per_case_usd, dollars),
    column(
      "Judge cost",
      (entry) => entry.judge_cost_usd,
      dollars,
      (cost) => cost !== 0,
    ),
    column(
      "User cost",
      (entry) => entry.user_cost_usd,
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
    view.boards.length > 1 &&
      shownSuites().length > 1 &&
      `On the suites that these all ran: ${board.suites.join(", ")}. `,
    "A score is the credit earned over the criteria scored; errors and skips never count. ",
    compared &&
      "“No clear gap” means that a paired test on the shared cases cannot tell it from the leader. ",
    floors && "The floor, marked ▴, is the best score in each suite of a responder with no skill. ",
  ];
  const remarks = [
    has("unranked") && "An entry with over a tenth of its criteria in error is not ranked. ",
    corrected &&
      "“Corrected” allows for the scorer's errors, as a random sample of a person's grades shows them.",
  ].filter(Boolean);
  return card(
    index || shownSuites().length < 2 ? board.title : "Leaderboard",
    index ? board.advice : explanation,
    index > 0 && board.warnings.map(caution),
    dataTable(index ? board.title : "Leaderboard", columns.filter(Boolean), entries),
    remarks.length > 0 && hint(remarks),
  );
}
