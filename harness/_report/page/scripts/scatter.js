// Quality against cost, with the Pareto frontier. Where cost tells no models apart, against time or tokens.

const tokensPerReply = (entry) =>
  entry.output_tokens == null || !entry.replies ? null : entry.output_tokens / entry.replies;
const EXPENSES = {
  cost: { noun: "cost", title: "Cost per case", value: (entry) => entry.cost_per_case_usd, format: dollars },
  latency: { noun: "latency", title: "Median latency", value: (entry) => entry.latency_s, format: seconds },
  tokens: { noun: "tokens", title: "Output tokens per reply", value: tokensPerReply, format: count },
};

function scatterCard(board) {
  const ranked = board.rows.filter(isRanked);
  const usable = Object.keys(EXPENSES).filter((key) =>
    ranked.some((entry) => EXPENSES[key].value(entry) > 0),
  );
  if (!usable.length) return null;
  const key = usable.includes(chosen("against")) ? chosen("against") : usable[0];
  const free = ranked.every((entry) => entry.cost_usd === 0)
    ? "Every model here is free. "
    : "No cost is known to be above zero. ";
  const choices = usable.map((each) => [each, EXPENSES[each].title]);
  const header = h(
    "div.row.apart",
    h(
      "header",
      h("h2", `Quality against ${EXPENSES[key].noun}`),
      hint(
        !usable.includes("cost") && free,
        view.boards.length > 1 && "Of the first leaderboard. ",
        "Up and to the left is better. Whiskers are 95% intervals.",
      ),
    ),
    usable.length > 1 && select("Against", choices, key, (against) => go({ against })),
  );
  return h("section.card.stack", header, scatterBody(EXPENSES[key], board));
}

function scatterBody(expense, board) {
  const scored = onSharedCases(view.run, board);
  if (!scored.length)
    return hint("No case was scored for all of these models. Hide some to compare the others.");
  const placed = scored.filter((entry) => expense.value(entry) != null);
  const names = (entries) => entries.map((entry) => shorten(entry.name, 44)).join(", ");
  const unplaced = scored.filter((entry) => !placed.includes(entry));
  const unranked = board.rows.filter((entry) => entry.standing.verdict === "unranked");
  const frontier =
    placed.length > 1 && placed.some((entry) => entry.score) ? frontierOf(placed, expense) : [];
  const meaning = ` Pareto frontier: ${names(frontier)}. No other model drawn is better on score or ${expense.noun} without being worse on the other.`;
  return [
    placed.length > 0 && scatterChart(placed, expense, frontier),
    frontier.length > 0 && hint(h("span.key", "◆"), meaning),
    board.overlap < 1 &&
      hint(`Scores and costs here are on the ${plural(scored[0].cases, "case")} that all of these answered.`),
    unplaced.length > 0 && hint(`Not drawn, ${expense.noun} unknown: ${names(unplaced)}.`),
    unranked.length > 0 && hint(`Not drawn, too many errors: ${names(unranked)}.`),
  ];
}

function frontierOf(entries, { value }) {
  const beats = (a, b) =>
    a.score >= b.score - TIE &&
    value(a) <= value(b) * (1 + TIE) &&
    (a.score > b.score + TIE || value(a) < value(b) * (1 - TIE));
  return entries
    .filter((entry) => !entries.some((other) => beats(other, entry)))
    .sort((a, b) => value(a) - value(b));
}

/** A logarithmic axis when the values are far apart. It has no zero, so free models get a place of their own. */
function expenseAxis(values, { title, format }, width) {
  const positive = values.filter((value) => value > 0);
  const [least, most] = [Math.min(...positive), Math.max(...positive)];
  const ticks = {
    callback: (value) => withoutZeros(format(value)),
    maxRotation: 0,
    maxTicksLimit: width < 500 ? 4 : 9,
  };
  if (!positive.length || most / least < 15)
    return { zero: 0, axis: { min: 0, suggestedMax: most * 1.12, title: axisTitle(title), ticks } };
  const zero = positive.length < values.length ? least / 6 : null;
  const [min, max] = [(zero ?? least) / 1.7, most * 1.7];
  const marks = zero ? [zero] : [];
  for (let power = Math.floor(Math.log10(min)); 10 ** power <= max; power++) {
    const steps = max / min > 500 || width < 500 ? [1] : [1, 3];
    marks.push(
      ...steps
        .map((step) => step * 10 ** power)
        .filter((mark) => mark >= (zero ? zero * 2.5 : min) && mark <= max),
    );
  }
  const axis = {
    type: "logarithmic",
    min,
    max,
    title: axisTitle(`${title} (log scale)`),
    afterBuildTicks: (scale) => (scale.ticks = marks.map((value) => ({ value }))),
    ticks: { maxRotation: 0, callback: (value) => ticks.callback(value === zero ? 0 : value) },
  };
  return { zero, axis };
}

function scatterChart(entries, expense, frontier) {
  const figures = (entry) =>
    `${percent(entry.score)} (${range(entry)}), ${expense.format(expense.value(entry))}`;
  const description = `Score against ${expense.noun}. On the frontier: ${frontier.map((entry) => `${entry.name} ${figures(entry)}`).join("; ") || "none"}`;
  return chartBox(description, entries.length > 6 ? 440 : 320, (width) => {
    const { zero, axis } = expenseAxis(entries.map(expense.value), expense, width);
    const spot = (entry) => ({ x: expense.value(entry) || zero, y: entry.score, entry });
    const others = entries.filter((entry) => !frontier.includes(entry));
    const accent = colour("accent");
    const min = Math.floor(Math.min(...entries.map((entry) => entry.low)) * 10) / 10;
    const max = Math.min(1, Math.ceil(Math.max(...entries.map((entry) => entry.high)) * 10) / 10);
    return {
      type: "scatter",
      data: {
        datasets: [
          {
            data: frontier.map(spot),
            showLine: true,
            borderDash: [6, 4],
            borderWidth: 1.5,
            borderColor: accent,
            backgroundColor: accent,
            pointStyle: "rectRot",
            pointRadius: 7,
            pointHoverRadius: 9,
            clip: false,
          },
          {
            data: others.map(spot),
            borderWidth: 2,
            borderColor: colour("neutral"),
            backgroundColor: colour("card"),
            pointRadius: 5,
            pointHoverRadius: 7,
            clip: false,
          },
        ],
      },
      options: {
        layout: { padding: { top: 12, right: 8 } },
        scales: {
          x: axis,
          y: {
            min,
            max,
            title: { ...axisTitle("Score"), display: width > 500 },
            ticks: { ...percentTicks(), stepSize: 0.1 },
          },
        },
        plugins: {
          tooltip: { callbacks: { label: ({ raw }) => `${raw.entry.label}: ${figures(raw.entry)}` } },
        },
      },
      plugins: [{ id: "names", beforeDatasetsDraw: drawWhiskers, afterDatasetsDraw: drawNames }],
    };
  });
}
