// Tab 2: where the models are strong and weak.

function qualityTab() {
  // When the gate has failed, what changed is what the reader came for.
  const changes = baselineCard();
  const urgent = view.run.gate?.passed === false;
  return [
    urgent && changes,
    scoreBarsCard(),
    heatmapCard(),
    shownSuites().map(suiteCard),
    !urgent && changes,
    judgeCard(),
    unstableCard(),
    undiscriminatingCard(),
  ];
}

function scoreBarsCard() {
  const suites = shownSuites().filter((suite) => scoredEntries(suite).length);
  const unscored = shownSuites().filter((suite) => !suites.includes(suite));
  const bars = (title, entries) =>
    h(
      "div",
      h("h3", title),
      barChart(title, entries, (entry) => entry.score, percent, { scores: true }),
    );
  const charts = suites.map((suite) => bars(suiteName(suite), shownEntries(suite)));
  if (suites.length > 1 && view.run.same_cases) charts.unshift(bars("All suites", shownEntries()));
  return card(
    "Scores",
    "Whiskers are 95% intervals, which take the case as their unit.",
    h("div.columns", charts),
    unscored.length > 0 && hint(`Only errors or skips in: ${unscored.map(suiteName).join(", ")}.`),
  );
}
