// Tab 3: what each case asks and checks, in the evals' own words.

function testsTab() {
  if (view.run !== latest) return onlyInLatest("prompts and criteria");
  const cases = shownCases();
  const [status, body] = [h("span.muted.small", { role: "status" }), h("div")];
  const draw = (query) => {
    const holds = matcher(query);
    const found = cases.filter(
      (each) =>
        caseHolds(each, holds) || each.criteria.some(({ name, description }) => holds(name, description)),
    );
    fill(status, plural(found.length, "case"));
    fill(
      body,
      found.length
        ? paged(found, 12, "cases", (page) => page.map(testCard))
        : emptyCard("No case fits the search."),
    );
  };
  draw("");
  return [
    h("div.row", searchBox("Search cases, prompts and criteria", "", draw), status),
    clippingNote(),
    strategiesCard(),
    body,
  ];
}

const caseHolds = (each, holds) =>
  holds(each.name, each.description, each.subject, ...each.messages.map((message) => message.text));

function caseHeader(each) {
  const subject = each.subject && each.subject !== each.name && badge(shorten(each.subject, 60));
  return h(
    "header",
    h("div.row", h("h2", each.name), badge(suiteName(each.suite), "accent"), subject),
    each.description && h("p.muted", each.description),
  );
}

function testCard(each) {
  const criteria = each.criteria.map((criterion) => {
    const scored = marksOf(each.answers, criterion).filter((mark) => mark.credit != null);
    const met = scored.filter((mark) => mark.outcome === "met").length;
    const tally = badge(scored.length ? `${count(met)} of ${count(scored.length)} met` : "not scored");
    return h(
      "li",
      h("div", h("strong", criterion.name), criterion.description && hint(criterion.description)),
      tally,
    );
  });
  const link = h(
    "p",
    h("button.plain.link", { type: "button", onclick: () => showResponses(each.name) }, "See the responses"),
  );
  const checks = h(
    "div.stack.tight",
    h("div", h("h4.muted.role", "Criteria"), h("ul.criteria", criteria)),
    link,
  );
  return h(
    "section.card.stack",
    caseHeader(each),
    h("div.columns", each.messages.length > 0 && promptBlock(each), checks),
  );
}

function strategiesCard() {
  if (about.prompts.every(([name]) => name === "baseline")) return null;
  const prompts = about.prompts.map(([name, words]) =>
    h("div", h("h4", name), words ? textBlock(text(words)) : hint("Adds nothing.")),
  );
  return h(
    "details.card",
    h("summary", h("strong", "The prompts under test"), h("span.muted", ", which are added to each case")),
    h("div.columns", prompts),
  );
}
