id: café
system: Be brief.
turns: [What is 2 plus 2?, "Are you sure about 2 plus 2?"]
criteria:
  starts_right: {turn: 1, mentions: "4"}
  polite: {judge: Is polite}
