// Scores over the stored runs.

const MOST_LINES = 6;
const LINE_STYLES = [
  ["accent", "circle"],
  ["good", "rect"],
  ["bad", "triangle"],
  ["warn", "rectRot"],
  ["neutral", "rectRounded"],
  ["ink", "star"],
];

/** An entry's score in a run, on the suites that it is shown with now. Nothing if that run lacks one of them. */
function scoreIn(run, entry) {
  const then = run.scores.find((each) => each.model === entry.model && each.prompt === entry.prompt);
  const suites = shownSuites().filter((name) => own(entry.suites, name)?.total);
  const parts = suites.map((name) => own(then?.suites, name));
  if (!parts.length || !parts.every((part) => part?.total)) return null;
  const [total, cases] = ["total", "cases"].map((key) => sum(parts.map((part) => part[key])));
  const alike = suites.every((name, at) => parts[at].total === entry.suites[name].total);
  return { score: sum(parts.map((part) => part.score * part.total)) / total, cases, alike };
}

function historyCard() {
  const entries = mainEntries().slice(0, MOST_LINES);
  const oldestFirst = sortedBy([...runs].reverse(), (run) => run.started, true);
  const shown = oldestFirst.filter((run) => entries.some((entry) => scoreIn(run, entry)));
  if (shown.length < 2) return null;
  const unlike = shown.some((run) => entries.some((entry) => scoreIn(run, entry)?.alike === false));
  const figure = (found) =>
    found ? `${percent(found.score)}${found.alike ? "" : ` on ${plural(found.cases, "case")}`}` : NONE;
  const line = (entry, index) => {
    const [tone, pointStyle] = LINE_STYLES[index];
    const found = shown.map((run) => scoreIn(run, entry));
    return {
      label: shorten(entry.name, 40),
      data: found.map((one) => one && one.score),
      borderColor: colour(tone),
      backgroundColor: found.map((one) => colour(one?.alike === false ? "card" : tone)),
      ...{ pointStyle, pointRadius: 5, borderWidth: 2, spanGaps: true, clip: false },
    };
  };
  const title = "Scores over the stored runs";
  const chart = chartBox(`${title}. The table below has the figures.`, 240, (width) => ({
    type: "line",
    data: {
      labels: shown.map((run) => shorten(run.run, width < 500 ? 13 : 24)),
      datasets: entries.map(line),
    },
    options: {
      layout: { padding: { top: 8 } },
      scales: {
        x: { offset: true, ticks: { maxRotation: 0 } },
        y: { min: 0, max: 1, ticks: { ...percentTicks(), stepSize: 0.25 } },
      },
      plugins: {
        legend: { display: entries.length > 1, position: "bottom", labels: { usePointStyle: true } },
        tooltip: {
          callbacks: {
            label: (item) =>
              `${item.dataset.label}: ${figure(scoreIn(shown[item.dataIndex], entries[item.datasetIndex]))}`,
          },
        },
      },
    },
  }));
  const columns = [
    {
      title: "Run",
      heads: true,
      show: (run) => link({ run: run !== latest && run.run }, shorten(run.run, 40)),
    },
    ...entries.map((entry) => ({ title: modelName(entry), show: (run) => figure(scoreIn(run, entry)) })),
    {
      title: "Verdict",
      kind: "left",
      show: ({ verdict: it }) => (it ? badge(it.title, it.passed ? "good" : "bad") : NONE),
    },
    { title: "Started", kind: "left", show: (run) => when(run.started) },
  ];
  const explanation = [
    "The runs that have these suites, oldest first. ",
    unlike && "A hollow point scored another number of criteria, so it may differ for that reason alone. ",
    mainEntries().length > MOST_LINES &&
      `The first ${MOST_LINES} models; use the model filter for the others.`,
  ];
  return card(title, explanation, chart, pagedTable(title, "runs", columns, shown.reverse(), 5));
}
