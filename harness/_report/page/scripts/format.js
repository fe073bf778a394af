// How figures are written. Unknown is never shown as zero.

const NONE = "–";

/** Rounds an exact half to the even digit, as Python does, so that 81.25 is 81.2 here as in the terminal. */
function fixed(value, digits) {
  const half = Math.abs(value * 2 ** (digits + 1)) % 2 === 1;
  return (half ? (2 * Math.round((value * 10 ** digits) / 2)) / 10 ** digits : value).toFixed(digits);
}

const count = (value) => (value == null ? NONE : Math.round(value).toLocaleString("en-US"));
const percent = (value, digits = 1) => (value == null ? NONE : `${fixed(value * 100, digits)}%`);
const decimal = (value) => (value == null ? NONE : fixed(value, 3));
const plural = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;
const range = ({ low, high }) => (low == null ? NONE : `${fixed(low * 100, 0)}–${percent(high, 0)}`);
const errorRange = ({ with_errors: [low, high] }) => `${fixed(low * 100, 1)}–${percent(high)} with errors`;
const points = (value) => `${value < 0 ? "−" : value > 0 ? "+" : ""}${fixed(Math.abs(value * 100), 1)}`;
const difference = (test) => `${points(test.mean)} (${points(test.low)} to ${points(test.high)})`;
const pValue = (p) => (p == null ? NONE : p < 0.001 ? "< 0.001" : fixed(p, p < 0.1 ? 3 : 2));
const caseName = (name, lang) => (lang === "en" ? name : `${name} [${lang}]`);

function seconds(value) {
  if (value == null) return NONE;
  return value > 0 && value < 0.1
    ? `${Number((value * 1000).toPrecision(2))}\u00a0ms`
    : `${fixed(value, value < 10 ? 2 : 1)}\u00a0s`;
}

function dollars(value) {
  if (value == null) return "unknown";
  if (value === 0) return "$0";
  if (value < 0.00001) return `$${value.toLocaleString("en-US", { maximumSignificantDigits: 2 })}`;
  return `$${fixed(value, value >= 1 ? 2 : value >= 0.001 ? 4 : 6)}`;
}

/** Writes any of these amounts, all with the decimals that the smallest needs. */
function dollarColumn(amounts) {
  const smallest = Math.min(...amounts.filter(Boolean));
  if (smallest === Infinity) return dollars;
  const digits = dollars(smallest).split(".")[1].length;
  return (value) => (value == null ? "unknown" : `$${fixed(value, digits)}`);
}

/** For an axis, where $0.0100 reads better as $0.01, and 20.0 s as 20 s. */
const withoutZeros = (figure) => figure.replace(/(\.\d\d\d*?)0+$/, "$1").replace(/\.0+(?!\d)/, "");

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

const suiteName = (suite) => (suite.charAt(0).toUpperCase() + suite.slice(1)).replaceAll("_", " ");
