// Tab 3: what each case asks and checks, in the evals' own words.

function testsTab() {
  if (view.run !== latest) return onlyInLatest("prompts and criteria");
  const patterns = patternsOf(query());
  const found = shownCases().filter(
    (each) => !patterns.length || !notFound(patterns, caseTexts(each)).length,
  );
  fill(besideSearch, h("span.muted.small", { role: "status" }, plural(found.length, "case")));
  return [
    hint(
      "These are the evals' own messages. The responses show all that was sent, with any prompt under test.",
    ),
    clippingNote(),
    found.length
      ? paged(found, 12, "cases", (page) => page.map(testCard), "tests")
      : nothingFound("No case fits the search."),
  ];
}

const toolBlock = ([name, description, parameters]) =>
  textBlock(`${name}: ${description}\n${parameters}`, "code");

const expectedLine = ({ description }) => description && h("p.small.searched.expected", description);

function caseHeader(each, samples) {
  const subject = each.subject && each.subject !== each.name && badge(shorten(each.subject, 60));
  const name = link(toCase(each, samples), h("span.searched", each.name));
  return h(
    "header",
    h("div.row", h("h2", name), badge(suiteName(each.suite), "accent"), subject),
    each.description && h("p.muted.searched", each.description),
    each.tools.length > 0 &&
      folded(`${plural(each.tools.length, "tool")} offered`, each.tools.map(toolBlock)),
  );
}

function testCard(each) {
  const criteria = each.criteria.map((criterion) => {
    const scored = marksOf(each.answers, criterion).filter((mark) => mark.credit != null);
    const met = scored.filter((mark) => mark.outcome === "met").length;
    const tally = badge(scored.length ? `${count(met)} of ${count(scored.length)} met` : "not scored");
    return h("li", h("div", h("strong.searched", criterion.name), expectedLine(criterion)), tally);
  });
  const checks = h(
    "div.stack.tight",
    h("div", role("Criteria"), h("ul.criteria", criteria)),
    h("p", link(toCase(each), "See the responses")),
  );
  const messages = each.messages.length > 0 && h("div.stack.tight", each.messages.map(messageBlock));
  return h("section.card.stack", caseHeader(each), h("div.columns", messages, checks));
}
