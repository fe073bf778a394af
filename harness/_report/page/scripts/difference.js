// Marks the words in which two texts differ.

const WORDS =
  /(?:[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])[\p{L}\p{N}\p{M}])+|[^])\s*/gu;
const MOST_PAIRS = 9e6; // of words. Past this, all between the common start and end counts as changed

/** For each of two lists, the places of their longest common subsequence. */
function commonPlaces(one, other) {
  const [ours, theirs] = [new Set(), new Set()];
  const keep = (i, j) => (ours.add(i), theirs.add(j));
  let [start, n, m] = [0, one.length, other.length];
  for (; start < n && start < m && one[start] === other[start]; start++) keep(start, start);
  while (n > start && m > start && one[n - 1] === other[m - 1]) keep(--n, --m);
  if ((n - start) * (m - start) > MOST_PAIRS) return [ours, theirs];
  const rows = Array.from({ length: n - start + 1 }, () => new Uint16Array(m - start + 1));
  const longest = (i, j) => rows[i - start][j - start];
  for (let i = n - 1; i >= start; i--)
    for (let j = m - 1; j >= start; j--)
      rows[i - start][j - start] =
        one[i] === other[j] ? longest(i + 1, j + 1) + 1 : Math.max(longest(i + 1, j), longest(i, j + 1));
  for (let [i, j] = [start, start]; i < n && j < m;) {
    if (one[i] === other[j]) keep(i++, j++);
    else if (longest(i + 1, j) >= longest(i, j + 1)) i++;
    else j++;
  }
  return [ours, theirs];
}

/** The pieces of `words`, with those that `other` lacks inside elements of this tag. */
function withChanges(words, other, tag) {
  const split = (each) => each.match(WORDS) ?? [];
  const bare = (each) => split(each).map((word) => word.trim());
  // Both columns must make the same choice among equally long subsequences.
  const kept =
    tag === "del" ? commonPlaces(bare(words), bare(other))[0] : commonPlaces(bare(other), bare(words))[1];
  const runs = [];
  split(words).forEach((word, place) => {
    if (runs.at(-1)?.kept === kept.has(place)) runs.at(-1).words += word;
    else runs.push({ kept: kept.has(place), words: word });
  });
  return runs.flatMap((run) => {
    const changed = run.words.trimEnd();
    return run.kept || !changed ? run.words : [h(tag, changed), run.words.slice(changed.length)];
  });
}
