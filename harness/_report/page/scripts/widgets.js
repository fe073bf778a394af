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

const textBlock = (words) => h("div.text", { tabindex: words.length > 300 ? 0 : null }, words);

/** `choices` is a list of [value, words]. */
function select(label, choices, chosen, onChange) {
  const options = choices.map(([value, words]) => h("option", { value, selected: value === chosen }, words));
  const box = h("select", { "aria-label": label, onchange: () => onChange(box.value) }, options);
  return h("label.field", h("span", label), box);
}

function searchBox(label, value, onChange) {
  let timer;
  const oninput = ({ target }) => {
    clearTimeout(timer);
    timer = setTimeout(() => onChange(target.value), 150);
  };
  return h("input.search", { type: "search", placeholder: label, "aria-label": label, value, oninput });
}

/** A test of whether any of some texts holds the query, whatever the letter case. */
function matcher(query) {
  const wanted = query.trim().toLowerCase();
  return (...candidates) => !wanted || candidates.some((each) => each.toLowerCase().includes(wanted));
}

/** Shows `items` a page at a time, so that the browser's work does not grow with the run. */
function paged(items, size, noun, draw) {
  if (items.length <= size) return h("div.stack", draw(items));
  const body = h("div.stack");
  const status = h("span.muted.small", { role: "status" });
  const previous = h("button", { type: "button", onclick: () => turn(-size) }, "‹ Previous");
  const next = h("button", { type: "button", onclick: () => turn(size) }, "Next ›");
  const whole = h("div.stack", body, h("div.row.pager", status, previous, next));
  let start = 0;
  function turn(step) {
    start += step;
    const end = Math.min(start + size, items.length);
    fill(body, draw(items.slice(start, end)));
    fill(status, `${count(start + 1)}–${count(end)} of ${count(items.length)} ${noun}`);
    previous.disabled = start === 0;
    next.disabled = end === items.length;
    if (!step) return;
    if (previous.disabled || next.disabled) (next.disabled ? previous : next).focus({ preventScroll: true });
    if (whole.getBoundingClientRect().top < 0) whole.scrollIntoView();
  }
  turn(0);
  return whole;
}

/** A column is {title, show(row), sort(row)?, kind?}: with `sort` its heading sorts, and `kind` is a class. */
function dataTable(label, columns, rows) {
  const body = h("tbody");
  const draw = (ordered) => {
    const cell = (row, { show, kind = "", heads }) =>
      heads ? h(`th.${kind}`, { scope: "row" }, show(row)) : h(`td.${kind}`, show(row));
    fill(
      body,
      ordered.map((row) =>
        h(
          "tr",
          columns.map((column) => cell(row, column)),
        ),
      ),
    );
  };
  const headings = columns.map((column) => {
    const heading = h(`th.${column.kind ?? ""}`, { scope: "col" }, column.title);
    const onclick = () => {
      const sorted = heading.getAttribute("aria-sort");
      const ascending = sorted ? sorted === "descending" : !column.bestHigh;
      for (const each of headings) each.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
      draw(sortedBy(rows, column.sort, ascending));
    };
    return column.sort
      ? fill(heading, h("button.plain.sort", { type: "button", onclick }, column.title))
      : heading;
  });
  draw(rows);
  return scroller(label, h("table.data", { "aria-label": label }, h("thead", h("tr", headings)), body));
}

/** Unknown values go last in either direction. */
function sortedBy(rows, key, ascending) {
  const order = (a, b) => (typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : a - b);
  const known = rows
    .filter((row) => key(row) != null)
    .sort((a, b) => order(key(a), key(b)) * (ascending ? 1 : -1));
  return [...known, ...rows.filter((row) => key(row) == null)];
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
  return rows.some((row) => says(value(row))) && { title, show: (row) => format(value(row)), sort: value };
}

/** A score on a shade that deepens with it. */
function shaded(score, title) {
  if (score == null) return h("span.shade.muted", NONE);
  return h("span.shade", { style: `--share: ${(score * 100).toFixed(0)}%`, title }, percent(score, 0));
}

/** Says what the page leaves out of this run, and where the whole is. */
function clippingNote() {
  const { results, cases, clipped } = about;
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
