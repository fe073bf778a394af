// The tests and intervals of harness/_scoring, for selections that only the reader knows. A test holds the two
// equal, and the Python has the explanations. A list of cases here is of {value, weight, count}.

const ALPHA = 0.05;
const TIE = 1e-9;
const Z = 1.959963984540054;
const SMALLEST_P = 1e-12;

const sumOver = (cases, term) => cases.reduce((total, each) => total + each.count * term(each), 0);
const rounded = (value, digits) => Math.round(value * 10 ** digits) / 10 ** digits;
const toEven = (value) => (Math.abs(value % 1) === 0.5 ? 2 * Math.round(value / 2) : Math.round(value));

function addTo(counts, key, count) {
  counts.set(key, (counts.get(key) ?? 0) + count);
}

function wilson(score, cases) {
  const pull = Z ** 2 / cases;
  const centre = (score + pull / 2) / (1 + pull);
  const half = Math.sqrt(pull * Math.max(0, score * (1 - score)) + pull ** 2 / 4) / (1 + pull);
  return [Math.max(0, Math.min(centre - half, score)), Math.min(1, Math.max(centre + half, score))];
}

/** The score of some cases with its interval. With `anytime` it allows for a run that stopped early. */
function scoreOf(cases, anytime) {
  const weight = sumOver(cases, (each) => each.weight);
  const score = sumOver(cases, (each) => each.value * each.weight) / weight;
  const [low, high] = wilson(score, weight ** 2 / sumOver(cases, (each) => each.weight ** 2));
  const wider = anytime ? anytimeInterval(cases) : [low, high];
  return { score, low: Math.min(low, wider[0]), high: Math.max(high, wider[1]) };
}

function holm(pValues) {
  const corrected = [];
  let highest = 0;
  [...pValues.keys()]
    .sort((a, b) => pValues[a] - pValues[b])
    .forEach((index, position) => {
      highest = Math.max(highest, pValues[index] * (pValues.length - position));
      corrected[index] = Math.min(1, highest);
    });
  return corrected;
}

/** The two-sided p of the sum of gains, if each sign were a coin toss. */
function signFlip(cases) {
  const gains = new Map();
  for (const { value, weight, count } of cases)
    if (Math.abs(value * weight) > TIE) addTo(gains, rounded(value * weight, 12), count);
  if (!gains.size) return 1;
  const total = (counts, term) => sum([...counts].map(([value, count]) => term(value) * count));
  const spreadOf = (counts) => Math.sqrt(total(counts, (value) => value * value));
  const spread = spreadOf(gains);
  const exactStep = commonStep(
    unique([...gains.keys()].map(Math.abs)).sort((a, b) => a - b),
    spread / 2000,
  );
  const step = exactStep ?? spread / 2000;
  const sizes = new Map();
  for (const [value, count] of gains) addTo(sizes, Math.abs(toEven(value / step)), count);
  let observed = total(gains, (value) => toEven(value / step));
  if (!exactStep && total(gains, () => 1) > 50)
    observed += 2 * toEven(((total(gains, Number) * spreadOf(sizes)) / spread - observed) / 2);

  const points = Math.min(total(sizes, Number) + 1, Math.ceil(9 * spreadOf(sizes))) | 1;
  const beyond = Math.abs(observed) - 1;
  if (Math.abs(beyond) >= points) return beyond > 0 ? 2 * SMALLEST_P : 1;
  let waves = 0;
  for (let index = 1; index <= points >> 1; index++) {
    const angle = (Math.PI * index) / points;
    let value = 1;
    for (const [size, count] of sizes)
      if (Math.abs((value *= Math.cos(size * angle) ** count)) < 1e-16) break;
    waves += (value / Math.sin(angle)) * Math.sin(beyond * angle);
  }
  return Math.min(1, 2 * Math.max(SMALLEST_P, rounded((1 - (beyond + 2 * waves) / points) / 2, 12)));
}

function commonStep(sizes, smallest) {
  let step = sizes[0];
  for (const size of sizes) {
    let [multiple, rest] = [size];
    while ((rest = Math.abs(multiple - toEven(multiple / step) * step)) > smallest / 1000)
      [multiple, step] = [step, rest];
    if (step < smallest) return null;
    step = size / toEven(size / step);
  }
  return step;
}

/** The x above which a standard normal value lies with this chance. */
function normalBound(chance) {
  const tail = (x) => {
    let fraction = x; // Laplace's continued fraction, which is slow below 1 but only needed above it
    for (let n = 500; n > 0; n--) fraction = x + n / fraction;
    return Math.exp((-x * x) / 2) / Math.sqrt(2 * Math.PI) / fraction;
  };
  return lastTrue((x) => tail(x) > chance, 1, 10, 1e-10);
}

function lastTrue(holds, low, high, precision) {
  while (high - low > precision) {
    const middle = (low + high) / 2;
    [low, high] = holds(middle) ? [middle, high] : [low, middle];
  }
  return low;
}

function paired(cases) {
  const gain = sumOver(cases, (each) => each.value * each.weight);
  const weight = sumOver(cases, (each) => each.weight);
  const mean = Math.abs(gain) > TIE ? gain / weight : 0;
  const p = signFlip(cases);
  const imagined = sumOver(cases, (each) => each.weight ** 2) / weight;
  const centre = gain / (weight + 2 * imagined);
  const squares = sumOver(cases, (each) => ((each.value - centre) * each.weight) ** 2);
  const half = (Z * Math.sqrt(squares + 2 * imagined ** 2 * (1 + centre ** 2))) / (weight + 2 * imagined);
  const far = Math.min(1, Math.max(Math.abs(centre) + half, Math.abs(mean)));
  let near = Math.abs(centre) - half;
  if (near > 0 !== p <= ALPHA) near = Math.abs(mean) * (1 - Z / normalBound(p / 2));
  const [low, high] = mean >= 0 ? [Math.max(near, -1), far] : [-far, Math.min(-near, 1)];
  return { cases: sumOver(cases, () => 1), mean, low, high, p };
}

const STAKES = [
  [0.04, 0.05],
  [0.1, 0.12],
  [0.22, 0.18],
  [0.42, 0.3],
  [0.7, 0.15],
  [0.98, 0.2],
];
const mirrored = (cases) => cases.map((each) => ({ ...each, value: 1 - each.value }));

function logWealth(cases, mean) {
  const logs = STAKES.map(
    ([stake, part]) => Math.log(part) + sumOver(cases, ({ value }) => Math.log1p(stake * (value / mean - 1))),
  );
  const most = Math.max(...logs);
  return most + Math.log(sum(logs.map((log) => Math.exp(log - most))));
}

function anytimeInterval(cases) {
  const bound = (some) => lastTrue((mean) => logWealth(some, mean) > Math.log(2 / ALPHA), 0, 1, 1e-7);
  return [bound(cases), 1 - bound(mirrored(cases))];
}

function anytimePaired(cases) {
  const scores = cases.map((each) => ({ ...each, value: (1 + each.value) / 2 }));
  const wealth = Math.max(logWealth(scores, 0.5), logWealth(mirrored(scores), 0.5), 0);
  const [low, high] = anytimeInterval(scores).map((end) => 2 * end - 1);
  const count = sumOver(cases, () => 1);
  const mean = sumOver(cases, (each) => each.value) / count;
  return { cases: count, mean, low, high, p: Math.min(1, 2 * Math.exp(-wealth)) };
}

/** Of verdicts given as {scorer, person, count}. */
function agreementOf(pairs) {
  const [graded, first, second, same] = [
    () => 1,
    (each) => each.scorer,
    (each) => each.person,
    (each) => each.scorer === each.person,
  ].map((term) => sumOver(pairs, term));
  const byChance = first * second + (graded - first) * (graded - second);
  const kappa = byChance === graded ** 2 ? null : (graded * same - byChance) / (graded ** 2 - byChance);
  return { graded, agree: same / graded, kappa };
}
