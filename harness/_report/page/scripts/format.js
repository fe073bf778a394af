// How figures are written. Unknown is never shown as zero.

const NONE = "–";
const count = (value) => (value == null ? NONE : Math.round(value).toLocaleString("en-US"));
const percent = (value, digits = 1) => (value == null ? NONE : `${(value * 100).toFixed(digits)}%`);
const decimal = (value) => (value == null ? NONE : value.toFixed(3));
const plural = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;
const range = ({ low, high }) => (low == null ? NONE : `${(low * 100).toFixed(0)}–${percent(high, 0)}`);
const points = (value) => `${value < 0 ? "−" : value > 0 ? "+" : ""}${Math.abs(value * 100).toFixed(1)}`;
const difference = (test) => `${points(test.mean)} (${points(test.low)} to ${points(test.high)})`;
const pValue = (p) => (p == null ? NONE : p < 0.001 ? "< 0.001" : p.toFixed(p < 0.1 ? 3 : 2));
const caseName = (name, lang) => (lang === "en" ? name : `${name} [${lang}]`);

function seconds(value) {
  if (value == null) return NONE;
  return value > 0 && value < 0.1 ? `${Number((value * 1000).toPrecision(2))} ms` : `${value.toFixed(value < 10 ? 2 : 1)} s`;
}

function dollars(value) {
  if (value == null) return "unknown";
  if (value === 0) return "$0";
  const digits = value >= 0.1 ? { minimumFractionDigits: 2, maximumFractionDigits: 2 } : { maximumSignificantDigits: 3 };
  return `$${value.toLocaleString("en-US", digits)}`;
}

function when(started) {
  const date = new Date(started);
  if (Number.isNaN(date.getTime())) return started;
  return `${date.toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short", timeZone: "UTC" })} UTC`;
}

/** Keeps both ends, since names often differ only at one. */
function shorten(text, most) {
  const half = Math.floor((most - 1) / 2);
  return text.length <= most ? text : `${text.slice(0, half)}…${text.slice(-half)}`;
}

const SUITE_NAMES = { mcq: "Multiple choice", instruction_following: "Instruction following", long_context: "Long context" };
const suiteName = (suite) => own(SUITE_NAMES, suite) ?? suite.charAt(0).toUpperCase() + suite.slice(1);
