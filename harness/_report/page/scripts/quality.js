// Tab 2: where the models are strong and weak.

function qualityTab() {
  // When cases did worse, what changed is what the reader came for.
  const changes = baselineCard();
  const urgent = gateGroups().some((group) => group.counts.regressed);
  return [
    urgent && changes,
    scoreBarsCard(),
    heatmapCard(),
    !isAlone() && [metricsCard(), confusionCard(), retrievalCard()],
    shownSuites().map(suiteCard),
    !urgent && changes,
    floorCard(),
    agreementCard(),
    judgeCard(),
    unstableCard(),
    undiscriminatingCard(),
  ];
}

function scoreBarsCard() {
  const suites = shownSuites().filter((suite) => suiteEntries(suite).some((entry) => entry.total));
  const unscored = shownSuites().filter((suite) => !suites.includes(suite));
  const bars = (suite) => {
    const [title, entries, floor] = [
      suiteName(suite),
      suiteEntries(suite),
      own(view.run.floor, suite)?.score,
    ];
    const faulty = entries.filter((entry) => entry.total && entry.errors);
    return h(
      "div",
      h("h3", title, floor != null && h("span.muted.small", ` · floor ${percent(floor)}`)),
      barChart(title, entries, (entry) => entry.score, percent, { scores: true, floor }),
      faulty.map((entry) =>
        hint(`${entry.name}: ${errorRange(entry)}${isRanked(entry) ? "" : ", not ranked"}`),
      ),
    );
  };
  const floors = suites.some((suite) => own(view.run.floor, suite));
  return card(
    "Scores",
    [
      "Whiskers are 95% intervals, which take the case as their unit.",
      floors && " The dashed line is the floor: the best score of a responder with no skill.",
    ],
    h("div.columns", suites.map(bars)),
    unscored.length > 0 && hint(`Only errors or skips in: ${unscored.map(suiteName).join(", ")}.`),
  );
}

function floorCard() {
  const floors = shownSuites().flatMap((suite) => own(view.run.floor, suite) ?? []);
  const rows = floors.flatMap((floor) => floor.criteria);
  const columns = [
    { title: "Suite", kind: "left", show: (row) => suiteName(row.suite) },
    wordsColumn("Criterion", (row) => row.criterion),
    { title: "Met", show: (row) => `${count(row.met)} of ${count(row.total)}` },
    { title: "By", kind: "left", show: (row) => row.responder },
    wordsColumn("Such as", (row) => shorten(row.case, 80)),
  ];
  const title = "Criteria met with no skill";
  const ordered = sortedBy(rows, (row) => row.met / row.total, false);
  return (
    rows.length > 0 &&
    card(
      title,
      "Responders that ignore or echo the prompt meet these. One that they always meet may be unable to fail.",
      pagedTable(title, "criteria", columns, ordered),
      listedNote(rows.length, sum(floors.map((floor) => floor.count))),
    )
  );
}

function agreementCard() {
  const graded = view.run.graded
    .map(([model, prompt, suite, criterion, scorer, person, count]) => ({
      ...{ model, prompt, suite, criterion },
      ...{ scorer, person, count },
    }))
    .filter(inView);
  const rows = unique(graded.map((each) => each.criterion)).map((criterion) => ({
    criterion,
    ...agreementOf(graded.filter((each) => each.criterion === criterion)),
  }));
  const columns = [
    wordsColumn("Criterion", (row) => row.criterion),
    { title: "Grades", show: (row) => count(row.graded) },
    { title: "Agreement", show: (row) => percent(row.agree) },
    { title: "Kappa", show: (row) => (row.kappa == null ? NONE : fixed(row.kappa, 2)) },
  ];
  const title = "The scorer against a person's grades";
  const explanation =
    "Kappa is 0 for agreement by chance and 1 for full agreement. With a random sample of grades, the leaderboard also has a corrected score.";
  return rows.length > 0 && card(title, explanation, pagedTable(title, "criteria", columns, rows));
}
