// The leaderboards of a selection, as ranking.py makes them of a run. A test holds the two equal.

const tooManyErrors = ({ errors, total }) => errors * 10 > total + errors;
const isRanked = (row) => row.total > 0 && !tooManyErrors(row);
const average = (values) => sum(values) / values.length;
const sameList = (one, other) => one.length === other.length && one.every((each, at) => each === other[at]);

function inOrderOf(one, other) {
  const at = one.findIndex((each, index) => each !== other[index]);
  return at < 0 ? one.length - other.length : at >= other.length || one[at] > other[at] ? 1 : -1;
}

/** `entries` are some of the run's, and `suite` is one of its suites or empty. */
function leaderboardsOf(run, entries, suite) {
  const column = (entry) =>
    run.credit_table.entries.findIndex(([model, prompt]) => model === entry.model && prompt === entry.prompt);
  const suitesOf = (entry) =>
    run.suites.filter((name) => (!suite || name === suite) && own(entry.suites, name));
  const all = entries
    .filter((entry) => suitesOf(entry).length)
    .map((entry) => ({
      ...entry,
      ...(suite && entry.suites[suite]),
      column: column(entry),
      ran: suitesOf(entry).filter((name) => entry.suites[name].total || entry.suites[name].errors),
    }))
    .sort((a, b) => a.column - b.column);
  const everySuite = run.suites.filter((name) => all.some((entry) => suitesOf(entry).includes(name)));
  const boards = groupsOf(all).map(({ suites, members }, index) => {
    const rows = members.map((entry) => {
      if (!entry.ran.length || sameList(entry.ran, suites)) return { ...entry };
      const pooled = entry.pooled.find(([names]) => sameList(names, suites));
      return { ...entry, ...(pooled?.[1] ?? entry.suites[suites[0]]) };
    });
    const board = { suites, title: boardTitle(suites, rows, everySuite, index), ...rank(run, rows, suites) };
    return { ...board, members, warnings: warningsOf(board) };
  });
  // Advice rests on all the cases that two entries share, and passes over one that is behind on more suites.
  return boards.map(({ members, ...board }) => {
    const passedOver = boards
      .filter(({ suites }) => suites.length > board.suites.length)
      .filter(({ suites }) => board.suites.every((name) => suites.includes(name)))
      .flatMap(({ rows }) =>
        rows.filter((row) => row.standing.verdict === "behind").map((row) => row.column),
      );
    const whole = rank(
      run,
      members.map((entry) => ({ ...entry })),
      everySuite,
      passedOver,
    );
    const cheapest = board.rows.find((row) => row.column === whole.cheapest?.column) ?? null;
    return { ...board, cheapest, advice: adviceOf(whole, passedOver, everySuite) };
  });
}

function groupsOf(entries) {
  const homes = entries.filter(
    (entry) => entry.ran.length && entry === entries.find((other) => sameList(other.ran, entry.ran)),
  );
  const groups = homes.map(({ ran: suites }) => {
    const home = entries.filter((entry) => sameList(entry.ran, suites));
    const members = entries.filter(
      (entry) =>
        suites.every((name) => entry.ran.includes(name)) &&
        home.some((one) => one.model === entry.model || one.prompt === entry.prompt),
    );
    return { suites, members };
  });
  const key = ({ suites, members }) => [
    -unique(members.map((entry) => entry.model)).length,
    -members.length,
    -suites.length,
    ...suites,
  ];
  groups.sort((a, b) => inOrderOf(key(a), key(b)));
  const idle = entries.filter((entry) => !entry.ran.length);
  if (idle.length) (groups[0] ??= { suites: [], members: [] }).members.push(...idle);
  return groups;
}

function boardTitle(suites, rows, everySuite, index) {
  const others = everySuite.filter((name) => !suites.includes(name));
  let scope = suites.join(", ");
  if (!others.length && suites.length > 1) scope = "all suites";
  else if (others.length && others.length < suites.length - 1) scope = `all suites but ${others.join(", ")}`;
  if (!index) return ["", "all suites"].includes(scope) ? "Leaderboard" : `Leaderboard: ${scope}`;
  const oneModel = rows.length > 1 && rows.every((row) => row.model === rows[0].model);
  return oneModel ? `Prompts of ${rows[0].model} on ${scope}` : `On ${scope}`;
}

/** The credit table's blocks in these suites. `samples(pattern, criterion, row)` gives that cell's credits. */
function blocksOf({ credit_table: table }, suites) {
  const width = table.entries.length;
  const samples = (pattern, criterion, row) => table.credits[pattern[1 + criterion * width + row.column]];
  return table.blocks
    .filter(([suite]) => suites.includes(suite))
    .map(([, costs, patterns]) => {
      const criteria = [...Array((patterns[0].length - 1) / width).keys()];
      const scoredBy = (...rows) =>
        criteria.filter((criterion) => rows.every((row) => samples(patterns[0], criterion, row).length));
      const cases = sum(patterns.map(([count]) => count));
      return { costs, patterns, cases, samples, scoredBy };
    });
}

/** For each two rows: what the first earned and paid where the second scored too. */
function sharedSums(blocks, rows) {
  const sums = new Map(
    rows.map((row) => [row, new Map(rows.map((other) => [other, { criteria: 0, credit: 0, cost: 0 }]))]),
  );
  for (const { costs, patterns, cases, samples, scoredBy } of blocks) {
    for (const row of rows) {
      const criteria = scoredBy(row);
      for (const criterion of criteria) {
        const credit = sum(patterns.map((pattern) => pattern[0] * average(samples(pattern, criterion, row))));
        for (const [other, total] of sums.get(row)) {
          if (!samples(patterns[0], criterion, other).length) continue;
          total.criteria += cases;
          total.credit += credit;
          total.cost += (costs[row.column] ?? NaN) / criteria.length;
        }
      }
    }
  }
  return (row, other) => sums.get(row).get(other);
}

function compareRows(blocks, leader, row, anytime) {
  const cases = [];
  let [before, after] = [0, 0];
  for (const { costs, patterns, samples, scoredBy } of blocks) {
    const criteria = scoredBy(leader, row);
    if (!criteria.length) continue;
    before += costs[leader.column] ?? NaN;
    after += costs[row.column] ?? NaN;
    for (const pattern of patterns) {
      const gains = criteria.map((criterion) => {
        const [olds, news] = [leader, row].map((each) => samples(pattern, criterion, each));
        const both = Math.min(olds.length, news.length);
        return average(news.slice(-both)) - average(olds.slice(0, both));
      });
      cases.push({ value: average(gains), weight: criteria.length, count: pattern[0] });
    }
  }
  if (!cases.length) return null;
  const priced = !Number.isNaN(before + after);
  return {
    difference: (anytime ? anytimePaired : paired)(cases),
    cost_ratio: priced && before ? after / before : null,
    priced,
  };
}

/** Gives each row its `standing`. */
function rank(run, all, suites, passedOver = []) {
  const unranked = all.filter((row) => row.total && !isRanked(row));
  const rest = [...unranked, ...all.filter((row) => !row.total)];
  for (const row of all) row.standing = { verdict: unranked.includes(row) ? "unranked" : "unknown" };
  const scored = all.filter(isRanked);
  if (scored.length < 2) {
    if (scored.length) scored[0].standing.verdict = "leader";
    return { rows: [...scored, ...rest], overlap: 1, cheapest: null };
  }
  const blocks = blocksOf(run, suites);
  const shared = sharedSums(blocks, scored);
  const strengths = new Map(scored.map((row) => [row, strength(row, scored, shared)]));
  const [leader, ...others] = scored.sort((a, b) => inOrderOf(strengths.get(a), strengths.get(b)));
  const compared = others.filter((row) => {
    Object.assign(row.standing, compareRows(blocks, leader, row, Boolean(run.settled)));
    return row.standing.difference;
  });
  const untested = Array((others.length * (others.length - 1)) / 2).fill(1);
  const corrected = holm([...compared.map(({ standing }) => standing.difference.p), ...untested]);
  compared.forEach(({ standing }, index) => {
    standing.p = corrected[index];
    standing.verdict = standing.p > ALPHA ? "tied" : standing.difference.mean < 0 ? "behind" : "ahead";
  });
  const led = scored.some((row) => shared(row, row).credit);
  leader.standing.verdict = led ? "leader" : "tied";

  const close = compared.filter(({ standing }) => standing.verdict !== "behind");
  const priced = !Number.isNaN(shared(leader, leader).cost) && close.every(({ standing }) => standing.priced);
  const ratio = (row) => (row === leader ? 1 : rounded(row.standing.cost_ratio, 9));
  const cheapest = close
    .filter((row) => row.standing.cost_ratio != null && !passedOver.includes(row.column))
    .filter((row) => 2 * shared(row, leader).criteria >= shared(leader, leader).criteria)
    .reduce((best, row) => (ratio(row) < ratio(best) ? row : best), leader);
  const common = sum(blocks.map((block) => block.cases * block.scoredBy(...scored).length));
  return {
    rows: [...scored, ...rest],
    overlap: common / Math.max(...scored.map((row) => shared(row, row).criteria)),
    cheapest: led && priced ? cheapest : null,
  };
}

function strength(row, rows, shared) {
  const margins = rows
    .filter((other) => shared(row, other).criteria)
    .map((other) =>
      rounded((shared(row, other).credit - shared(other, row).credit) / shared(row, other).criteria, 9),
    );
  const { criteria, credit, cost } = shared(row, row);
  return [
    -sum(margins.map(Math.sign)),
    -rounded(sum(margins), 6),
    -rounded(credit / criteria, 9),
    -criteria,
    Number.isNaN(cost) ? Infinity : rounded(cost / criteria, 12),
  ];
}

function adviceOf({ rows, cheapest }, passedOver, everySuite) {
  const ranked = rows.filter(isRanked);
  const compared = ranked.filter((row) => row.standing.difference);
  if (ranked.length > 1 && !ranked.some((row) => row.score))
    return `All ${ranked.length} scored 0%, so none leads.`;
  if (!compared.length) return "";
  const [leader] = ranked;
  const scope = (named) => {
    const suites = leader.ran.filter((name) => named.every((row) => row.ran.includes(name)));
    const others = everySuite.filter((name) => !suites.includes(name));
    if (!others.length) return "";
    return suites.length <= Math.max(3, others.length)
      ? ` This rests on ${suites.join(", ")} alone.`
      : ` This leaves out ${others.join(", ")}.`;
  };
  if (cheapest && cheapest !== leader) {
    const { difference: test, cost_ratio: ratio } = cheapest.standing;
    const share = Math.max(ratio * 100, 0.001);
    const price = ratio
      ? `at ${Number(fixed(share, 2 - Math.floor(Math.log10(share))))}% of its cost`
      : "at no cost";
    return (
      `${cheapest.label} is the cheapest that cannot be told apart from the leader, ${leader.label}, ${price}. ` +
      `On ${plural(test.cases, "shared case")} it could still be up to ${fixed(Math.max(0, -test.low) * 100, 0)} points worse.` +
      scope([cheapest])
    );
  }
  const close = compared.filter((row) => row.standing.verdict !== "behind");
  if (!close.length) {
    const rest = compared.length === rows.length - 1 ? "all the others" : "all that it was compared with";
    return `${leader.label} leads, and is clearly better than ${rest}.${scope(compared)}`;
  }
  const level = close.some((row) => Math.abs(row.standing.difference.mean) < TIE);
  const others = close.length === 1 ? close[0].label : `${close.length} others`;
  const opening = `${leader.label} ${level ? "shares the top score, and" : "leads, but"} ${others} cannot be told apart from it.`;
  const cheaper = close.filter((row) => (row.standing.cost_ratio ?? 1) < 1 - TIE);
  const behind = cheaper.find((row) => passedOver.includes(row.column));
  let onCost = leader.cost_usd ? " None costs less." : "";
  if (!cheapest) onCost = " Some costs are unknown, so the cheapest cannot be named.";
  else if (behind) onCost = ` ${behind.label} costs less, but is clearly behind where more suites were run.`;
  else if (cheaper.length) onCost = " The cheaper ones answered too few of its cases to be recommended.";
  return opening + onCost + scope(close);
}

function warningsOf({ rows, overlap }) {
  const tests = rows.map((row) => row.standing.difference).filter(Boolean);
  const most = Math.max(...tests.map((test) => test.cases));
  return [
    tests.length > 0 &&
      0.5 ** most * tests.length * (tests.length + 1) > ALPHA &&
      `With ${plural(most, "case")}, no gap among ${tests.length + 1} entries can be shown to be real, however large; add cases.`,
    overlap < 0.9 &&
      "The models answered different cases, so their overall scores and costs are not comparable. " +
        "The order and the differences rest on shared cases only.",
  ].filter(Boolean);
}

/** The ranked rows, with their score and cost on only the criteria that all of them scored. */
function onSharedCases(run, { rows, suites, overlap }) {
  const ranked = rows.filter(isRanked);
  if (overlap === 1) return ranked;
  const blocks = blocksOf(run, suites).filter((block) => block.scoredBy(...ranked).length);
  const cases = sum(blocks.map((block) => block.cases));
  return (cases ? ranked : []).map((row) => {
    const scores = blocks.flatMap(({ patterns, samples, scoredBy }) => {
      const criteria = scoredBy(...ranked);
      return patterns.map((pattern) => ({
        value: average(criteria.map((criterion) => average(samples(pattern, criterion, row)))),
        weight: criteria.length,
        count: pattern[0],
      }));
    });
    const cost = sumKnown(blocks.map((block) => block.costs[row.column]));
    return {
      ...row,
      ...scoreOf(scores, Boolean(run.settled)),
      cases,
      cost_per_case_usd: cost && cost / cases,
    };
  });
}

/** How many criteria several models scored, and all alike. */
function undiscriminatingCount(run, boards) {
  const rows = [...new Map(boards.flatMap((board) => board.rows).map((row) => [row.column, row])).values()];
  let found = 0;
  for (const { patterns, samples, scoredBy } of blocksOf(
    run,
    unique(boards.flatMap((board) => board.suites)),
  )) {
    for (const criterion of scoredBy()) {
      const scorers = rows.filter((row) => samples(patterns[0], criterion, row).length);
      if (unique(scorers.map((row) => row.model)).length < 2) continue;
      for (const pattern of patterns)
        if (allAlike(scorers.map((row) => average(samples(pattern, criterion, row))))) found += pattern[0];
    }
  }
  return found;
}

const allAlike = (credits) => Math.max(...credits) - Math.min(...credits) < TIE;
