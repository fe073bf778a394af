// Pieces that several tabs use.

const hint = (...words) => h("p.muted.small", words);
const badge = (words, tone = "") => h(`span.badge.${tone}`, words);
const bullets = (lines) =>
  h(
    "ul.bullets",
    lines.map((line) => h("li", line)),
  );
const emptyCard = (...words) => h("p.card.muted", words);

function card(title, explanation, ...body) {
  return h("section.card.stack", h("header", h("h2", title), explanation && hint(explanation)), body);
}

/** A region that scrolls sideways on a narrow screen, and can be reached by keyboard to do so. */
const scroller = (label, content) =>
  h("div.scroll", { tabindex: 0, role: "group", "aria-label": label }, content);

const FIRST_DRAWN = 20_000; // characters. The rest waits until it is wanted, since laying it out is slow

// Chromium's time to lay out right-to-left text grows with the square of a text node's length.
const inPieces = (words) => (/[\u0590-\u08ff]/.test(words) ? words.match(/[^]{1,2000}\S*\s*/gu) : words);

/** A long text scrolls in a box, which a button opens to its full height. `marked` stands for the words. */
function textBlock(words, kind = "", marked = null) {
  let partial = !marked && !chosen("q") && words.length > FIRST_DRAWN;
  const box = h(`div.text.${kind}`, marked ?? inPieces(partial ? words.slice(0, FIRST_DRAWN) : words));
  if (words.length < 700 && words.split("\n").length < 12) return box;
  const complete = () => {
    if (partial) fill(box, inPieces(words));
    partial = false;
  };
  const [open, close] = [`Show all ${count(words.length)} characters`, "Show less"];
  const onclick = ({ target }) => {
    const before = target.getBoundingClientRect().top;
    complete();
    const boxed = box.classList.toggle("boxed");
    fill(target, boxed ? open : close);
    if (boxed) scrollBy(0, target.getBoundingClientRect().top - before);
  };
  box.classList.add("boxed");
  box.tabIndex = 0;
  box.addEventListener("scroll", complete);
  return h("div", box, h("button.plain.link.small", { type: "button", onclick }, open));
}

/** `choices` is a list of [value, words]. */
function select(label, choices, current, onChange) {
  const options = choices.map(([value, words]) => h("option", { value, selected: value === current }, words));
  const box = h("select", { "aria-label": label, onchange: () => onChange(box.value) }, options);
  return h("label.field", h("span", label), box);
}

/** Shows `items` a page at a time, so that the browser's work does not grow with the run. */
function paged(items, size, noun, drawPage, key = noun) {
  const last = Math.max(Math.ceil(items.length / size), 1);
  const page = Math.min(Math.max(Math.floor(chosen(`page.${key}`)) || 1, 1), last);
  const [start, end] = [(page - 1) * size, Math.min(page * size, items.length)];
  const turnTo = (to) => {
    const [top, fromPager] = [whole, pager].map((each) => each.getBoundingClientRect().top);
    const start = top + scrollY;
    go({ [`page.${key}`]: to > 1 && to });
    // A long list is read from its top. In a short one the buttons stay under the pointer.
    const now = [...document.querySelectorAll(".pager")].find((each) => each.dataset.key === key);
    if (top < 0) scrollTo(0, start);
    else if (now) scrollBy(0, now.getBoundingClientRect().top - fromPager);
  };
  // A button that is `disabled` would lose the focus.
  const button = (words, to) => {
    const beyond = to < 1 || to > last;
    return h(
      "button",
      { type: "button", "aria-disabled": beyond && "true", onclick: () => beyond || turnTo(to) },
      words,
    );
  };
  const status = h("span.muted.small", `${count(start + 1)}–${count(end)} of ${count(items.length)} ${noun}`);
  const numbers = Array.from({ length: last > 3 ? last : 0 }, (_, index) => [index + 1, count(index + 1)]);
  const pager =
    last > 1 &&
    h(
      "div.row.pager",
      { "data-key": key },
      status,
      numbers.length > 0 && select("Page", numbers, page, (to) => turnTo(Number(to))),
      button("‹ Previous", page - 1),
      button("Next ›", page + 1),
    );
  const whole = h("div.stack", drawPage(items.slice(start, end)), pager);
  return whole;
}

/**
 * A column is {title, show(row), sort(row)?, kind?, heads?}: with `sort` its heading sorts, `kind` is a class,
 * and `heads` makes it name its row. With `pages`, as [size, noun], the sorted rows are paged.
 */
function dataTable(label, columns, rows, pages) {
  const key = `sort.${label}`;
  const nameOf = (column) => column.title.textContent ?? column.title;
  const sorted = columns.find((column) => column.sort && chosen(key).replace(/^[-+]/, "") === nameOf(column));
  const ascending = !chosen(key).startsWith("-");
  const classes = ({ kind = "", heads }) => `${kind}.${heads ? "names" : ""}`;
  const heading = (column) => {
    const up = column === sorted ? !ascending : !column.bestHigh;
    const onclick = () => go({ [key]: `${up ? "+" : "-"}${nameOf(column)}` }, { replace: true });
    const attributes = {
      scope: "col",
      "aria-sort": column === sorted && (ascending ? "ascending" : "descending"),
    };
    const title = column.sort
      ? h("button.plain.sort", { type: "button", onclick }, column.title)
      : column.title;
    return h(`th.${classes(column)}`, attributes, title);
  };
  const cell = (row, column) =>
    h(`${column.heads ? "th" : "td"}.${classes(column)}`, { scope: column.heads && "row" }, column.show(row));
  const table = (some) => {
    const lines = some.map((row) =>
      h(
        "tr",
        columns.map((column) => cell(row, column)),
      ),
    );
    const head = h("thead", h("tr", columns.map(heading)));
    return scroller(label, h("table.data", { "aria-label": label }, head, h("tbody", lines)));
  };
  const ordered = sorted ? sortedBy(rows, sorted.sort, ascending) : rows;
  return pages ? paged(ordered, ...pages, table, label) : table(ordered);
}

/** Unknown values go last in either direction. */
function sortedBy(rows, key, ascending) {
  const order = (a, b) => (typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : a - b);
  const keyed = rows.map((row) => [key(row), row]);
  const known = keyed
    .filter(([value]) => value != null)
    .sort(([a], [b]) => order(a, b) * (ascending ? 1 : -1));
  return [...known, ...keyed.filter(([value]) => value == null)].map(([, row]) => row);
}

const modelName = (entry) => h("span", { title: entry.label }, shorten(entry.name, 44));
const modelColumn = {
  title: "Model",
  kind: "left",
  heads: true,
  show: modelName,
  sort: (entry) => entry.name,
};

/** A sortable column of one figure, or nothing when no row has anything to say in it. */
function figureColumn(rows, title, value, format, says = (each) => each != null) {
  const write = format === dollars ? dollarColumn(rows.map(value)) : format;
  return rows.some((row) => says(value(row))) && { title, show: (row) => write(value(row)), sort: value };
}

/** The range that a score's errors allow, to stand under it. */
const errorsNote = (tally) => tally?.with_errors && h("div.small.range", errorRange(tally));

/** A score on a shade that deepens with it. */
function shaded(tally, title) {
  if (tally?.score == null) return h("span.shade.muted", tally?.errors ? "errors" : NONE);
  const style = `--share: ${(tally.score * 100).toFixed(0)}%`;
  // Rounding must not make a score with a miss look perfect, or one with some credit look like none.
  const digits = tally.score % 1 && Math.abs(tally.score - 0.5) > 0.49 ? 1 : 0;
  return h("span.shade", { style, title }, percent(tally.score, digits), errorsNote(tally));
}

/** `tallyOf` gives a row's {score, with_errors}, if it has one. */
const shadeColumn = (title, tallyOf, explain = () => null) => ({
  title,
  kind: "shaded",
  show: (row) => shaded(tallyOf(row), tallyOf(row) && explain(tallyOf(row))),
  sort: (row) => tallyOf(row)?.score,
  bestHigh: true,
});

/** Says what the page leaves out of this run, and where the whole is. */
function clippingNote() {
  const { results, cases, clipped } = caseData().about;
  const sentences = [
    results.shown < results.all &&
      `This page holds ${count(results.shown)} of ${plural(results.all, "result")}, from ${count(cases.shown)} of ` +
        `${plural(cases.all, "case")}: those with regressions, errors and misses first. Scores count every result. `,
    clipped.texts > 0 &&
      `${plural(clipped.texts, "text is", "texts are")} clipped to ${count(clipped.limit)} characters, and search sees only what is kept. `,
  ].filter(Boolean);
  return (
    sentences.length > 0 &&
    h(
      "p.banner.small.clipping",
      sentences,
      "The whole run is in ",
      h("code", wholeRun()),
      " in the report folder.",
    )
  );
}

function onlyInLatest(what) {
  return emptyCard(
    `This page holds ${what} for its own run only. Those of this earlier run are in `,
    h("code", wholeRun()),
    " in the report folder.",
  );
}
