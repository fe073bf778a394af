// Quality against cost, with the Pareto frontier. Where cost tells no models apart, against time or tokens.

const tokensPerReply = (entry) => (entry.output_tokens == null || !entry.replies ? null : entry.output_tokens / entry.replies);
const EXPENSES = {
  cost: { noun: "cost", title: "Cost per case", value: (entry) => entry.cost_per_case_usd, format: dollars },
  latency: { noun: "latency", title: "Median latency", value: (entry) => entry.latency_s, format: seconds },
  tokens: { noun: "tokens", title: "Output tokens per reply", value: tokensPerReply, format: count },
};

function scatterCard(entries) {
  const scored = entries.filter((entry) => entry.score != null);
  const usable = Object.keys(EXPENSES).filter((key) => scored.some((entry) => EXPENSES[key].value(entry) > 0));
  if (!usable.length) return null;
  const [heading, explanation, body] = [h("h2"), hint(), h("div.stack.tight")];
  const draw = (key) => {
    const expense = EXPENSES[key];
    const placed = scored.filter((entry) => expense.value(entry) != null);
    const unplaced = scored.filter((entry) => !placed.includes(entry)).map((entry) => entry.name);
    const comparable = view.run.same_cases || (Boolean(view.suite) && unique(placed.map((entry) => entry.total)).length === 1);
    const free = scored.every((entry) => entry.cost_usd === 0) ? "Every model here is free." : "No cost is known to be above zero.";
    const frontier = frontierOf(placed, expense, comparable);
    fill(heading, `Quality against ${expense.noun}`);
    fill(explanation, !usable.includes("cost") && `${free} `, "Up and to the left is better. Whiskers are 95% intervals.");
    fill(
      body,
      scatterChart(placed, expense, frontier, comparable),
      frontier.length > 0 && hint(h("span.key", "◆"), ` Pareto frontier: no other model is as good on both score and ${expense.noun}.  ○ The others.`),
      !comparable && hint("These models answered different cases, so no line joins them. Choose one suite, or fewer models, to compare like with like."),
      unplaced.length > 0 && hint(`Not drawn, ${expense.noun} unknown: ${unplaced.join(", ")}.`),
    );
  };
  draw(usable[0]);
  const choices = usable.map((key) => [key, EXPENSES[key].title]);
  const chooser = usable.length > 1 && select("Against", choices, usable[0], (key) => (draw(key), drawCharts()));
  return h("section.card.stack", h("div.row.apart", h("header", heading, explanation), chooser), body);
}

function frontierOf(entries, { value, noun }, comparable) {
  // On different cases the drawn points cannot be compared, but the summary has compared costs on shared ones.
  if (!comparable) return entries.filter((entry) => noun === "cost" && entry.standing?.on_frontier);
  const beats = (a, b) => a.score >= b.score - 1e-9 && value(a) <= value(b) && (a.score > b.score + 1e-9 || value(a) < value(b));
  return entries.filter((entry) => !entries.some((other) => beats(other, entry))).sort((a, b) => value(a) - value(b));
}

/** A logarithmic axis when the values are far apart. It has no zero, so free models get a place of their own. */
function expenseAxis(values, { title, format }, width) {
  const positive = values.filter((value) => value > 0);
  const [least, most] = [Math.min(...positive), Math.max(...positive)];
  const ticks = { callback: (value) => withoutZeros(format(value)), maxRotation: 0, maxTicksLimit: width < 500 ? 4 : 9 };
  if (most / least < 15) return { zero: 0, axis: { min: 0, suggestedMax: most * 1.12, title: axisTitle(title), ticks } };
  const zero = positive.length < values.length ? least / 6 : null;
  const [min, max] = [(zero ?? least) / 1.7, most * 1.7];
  const marks = zero ? [zero] : [];
  for (let power = Math.floor(Math.log10(min)); 10 ** power <= max; power++) {
    const steps = max / min > 500 || width < 500 ? [1] : [1, 3];
    marks.push(...steps.map((step) => step * 10 ** power).filter((mark) => mark >= (zero ? zero * 2.5 : min) && mark <= max));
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
  const figures = (entry) => `${percent(entry.score)} (${range(entry)}), ${expense.format(expense.value(entry))}`;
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
          { data: frontier.map(spot), showLine: joined, borderDash: [6, 4], borderWidth: 1.5, borderColor: accent, backgroundColor: accent, pointStyle: "rectRot", pointRadius: 7, pointHoverRadius: 9, clip: false },
          { data: others.map(spot), borderWidth: 2, borderColor: colour("neutral"), backgroundColor: colour("card"), pointRadius: 5, pointHoverRadius: 7, clip: false },
        ],
      },
      options: {
        layout: { padding: { top: 12, right: 8 } },
        scales: { x: axis, y: { min, max, title: { ...axisTitle("Score"), display: width > 500 }, ticks: { ...percentTicks(), stepSize: 0.1 } } },
        plugins: { tooltip: { callbacks: { label: ({ raw }) => `${raw.entry.label}: ${figures(raw.entry)}` } } },
      },
      plugins: [{ id: "names", beforeDatasetsDraw: drawWhiskers, afterDatasetsDraw: drawNames }],
    };
  });
}

const spotsOf = (chart) =>
  chart.data.datasets.flatMap(({ data }, set) =>
    data.map(({ x, y, entry }) => ({ x: chart.scales.x.getPixelForValue(x), y: chart.scales.y.getPixelForValue(y), entry, best: set === 0 })),
  );

function drawWhiskers(chart) {
  chart.ctx.save();
  chart.ctx.globalAlpha = 0.35;
  for (const { x, entry, best } of spotsOf(chart)) {
    const [low, high] = [entry.low, entry.high].map((each) => chart.scales.y.getPixelForValue(each));
    stroke(chart.ctx, colour(best ? "accent" : "neutral"), [x, low, x, high], [x - 3, low, x + 3, low], [x - 3, high, x + 3, high]);
  }
  chart.ctx.restore();
}

/** Each name takes the nearest free place, the frontier's first. One that finds none is left to the tooltip. */
function drawNames(chart) {
  const { ctx, chartArea } = chart;
  const spots = spotsOf(chart);
  const taken = spots.map(({ x, y }) => ({ left: x - 7, right: x + 7, top: y - 7, bottom: y + 7 }));
  const apart = (a, b) => a.right <= b.left || b.right <= a.left || a.bottom <= b.top || b.bottom <= a.top;
  const inside = (box) => box.left >= chartArea.left && box.right <= chart.width && box.top >= 0 && box.bottom <= chartArea.bottom;
  ctx.save();
  Object.assign(ctx, { textBaseline: "middle", lineJoin: "round" });
  for (const { x, y, entry, best } of spots) {
    const name = shorten(entry.name, 32);
    ctx.font = `${best ? 600 : 400} ${chart.width < 500 ? 11 : 12}px ${Chart.defaults.font.family}`;
    const { width } = ctx.measureText(name);
    const beside = (rise) => [[x + 11, y + rise], [x - 11 - width, y + rise]];
    const above = [[x - width / 2, y - 16], [x - width / 2, y + 16]];
    const place = [...(best ? [above[0]] : []), ...beside(0), ...above, ...[-14, 14, -28, 28].flatMap(beside)]
      .map(([left, middle]) => ({ left, right: left + width, top: middle - 7, bottom: middle + 7, middle }))
      .find((box) => inside(box) && taken.every((other) => apart(box, other)));
    if (!place) continue;
    taken.push(place);
    ctx.lineWidth = 1;
    if (Math.abs(place.middle - y) > 20) stroke(ctx, colour("neutral"), [x, y, place.left > x ? place.left : place.right, place.middle]);
    Object.assign(ctx, { lineWidth: 4, strokeStyle: colour("card"), fillStyle: colour(best ? "ink" : "muted") });
    ctx.strokeText(name, place.left, place.middle);
    ctx.fillText(name, place.left, place.middle);
  }
  ctx.restore();
}
