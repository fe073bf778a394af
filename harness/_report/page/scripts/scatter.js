// Quality against cost, with the Pareto frontier. Where cost tells no models apart, against time or tokens.

const tokensPerReply = (entry) =>
  entry.output_tokens == null || !entry.replies ? null : entry.output_tokens / entry.replies;
const EXPENSES = {
  cost: { noun: "cost", title: "Cost per case", value: (entry) => entry.cost_per_case_usd, format: dollars },
  latency: { noun: "latency", title: "Median latency", value: (entry) => entry.latency_s, format: seconds },
  tokens: { noun: "tokens", title: "Output tokens per reply", value: tokensPerReply, format: count },
};

function scatterCard() {
  const scored = scoredEntries(view.suite);
  const usable = Object.keys(EXPENSES).filter((key) =>
    scored.some((entry) => EXPENSES[key].value(entry) > 0),
  );
  if (!usable.length) return null;
  // Without costs the summary has no frontier to offer across different cases, so a fair suite is drawn first.
  const fair = view.suite || onSameCases(scored) ? [] : fairSuites();
  const chosen = { key: usable[0], suite: view.suite || (usable[0] !== "cost" && fair[0]) || "" };
  const free = scored.every((entry) => entry.cost_usd === 0)
    ? "Every model here is free. "
    : "No cost is known to be above zero. ";
  const [heading, body] = [h("h2"), h("div.stack.tight")];
  const draw = () => {
    fill(
      heading,
      `Quality against ${EXPENSES[chosen.key].noun}`,
      chosen.suite && `: ${suiteName(chosen.suite)}`,
    );
    fill(body, scatterBody(EXPENSES[chosen.key], chosen.suite));
  };
  const chooser = (label, name, choices) =>
    choices.length > 1 &&
    select(label, choices, chosen[name], (value) => {
      chosen[name] = value;
      draw();
      drawCharts();
    });
  draw();
  const header = h(
    "div.row.apart",
    h(
      "header",
      heading,
      hint(!usable.includes("cost") && free, "Up and to the left is better. Whiskers are 95% intervals."),
    ),
    chooser("Cases", "suite", [["", "All suites"], ...fair.map((suite) => [suite, suiteName(suite)])]),
    chooser(
      "Against",
      "key",
      usable.map((key) => [key, EXPENSES[key].title]),
    ),
  );
  return h("section.card.stack", header, body);
}

/** The suites in which several entries answered, and all of them the same cases; the fullest first. */
function fairSuites() {
  const fair = shownSuites().filter(
    (suite) => scoredEntries(suite).length > 1 && onSameCases(scoredEntries(suite), suite),
  );
  return sortedBy(fair, (suite) => sum(scoredEntries(suite).map((entry) => entry.cases)), false);
}

function scatterBody(expense, suite) {
  const scored = scoredEntries(suite);
  const placed = scored.filter((entry) => expense.value(entry) != null);
  const unplaced = scored.filter((entry) => expense.value(entry) == null).map((entry) => entry.name);
  const comparable = onSameCases(placed, suite);
  const frontier = frontierOf(placed, expense, comparable);
  const meaning = ` Pareto frontier: ${frontier.map((entry) => shorten(entry.name, 44)).join(", ")}. No other model is better on score or ${expense.noun} without being worse on the other${comparable ? "" : ", on the cases that they share"}.`;
  return [
    placed.length > 0 && scatterChart(placed, expense, frontier, comparable),
    frontier.length > 0 && hint(h("span.key", "◆"), meaning),
    !comparable &&
      hint(
        "These models did not all answer the same cases, so their points cannot be read against each other, and no line joins them.",
      ),
    unplaced.length > 0 && hint(`Not drawn, ${expense.noun} unknown: ${unplaced.join(", ")}.`),
  ];
}

function frontierOf(entries, { value, noun }, comparable) {
  // On different cases the drawn points cannot be compared, but the summary has compared costs on shared ones.
  if (!comparable) return entries.filter((entry) => noun === "cost" && entry.standing?.on_frontier);
  const beats = (a, b) =>
    a.score >= b.score - 1e-9 && value(a) <= value(b) && (a.score > b.score + 1e-9 || value(a) < value(b));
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

function scatterChart(entries, expense, frontier, joined) {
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
            showLine: joined,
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
