// Shortening names, for the console and for the report.
"use strict";

const shortenings = new WeakMap(); // For each list of names, the short forms at each length.

const clip = (name, most) => (name.length > most ? `${name.slice(0, most - 6)}…${name.slice(-5)}` : name);
const wordsOf = (name) => name.match(/[^A-Za-z0-9]*(?:[A-Z]*[a-z0-9]+|[A-Z]+)|.+/gs);

// Keeps the words that the fewest names share, and then as many of their neighbours as fit.
function keepRareWords(name, most, sharers, count) {
  const words = wordsOf(name);
  const kept = new Set();
  const text = () => words.map((word, i) => {
    if (kept.has(i)) return i === 0 || kept.has(i - 1) ? word : word.replace(/^[-_. ]+/, "");
    return i === 0 || kept.has(i - 1) ? "…" : "";
  }).join("");
  const keep = (i) => i in words && !kept.has(i) && (kept.add(i) && text().length <= most || !kept.delete(i));
  [...words.keys()].filter((i) => sharers.get(words[i]) < count).sort((a, b) => sharers.get(words[a]) - sharers.get(words[b])).forEach(keep);
  for (const i of kept) [i + 1, i - 1].forEach(keep);
  return kept.size > 0 ? text() : clip(name, most);
}

// Shows each name from just before the first letter in which they differ.
function keepDifference(names, most) {
  let same = 0;
  while (names.every((name) => same < name.length && name[same] === names[0][same])) same++;
  return names.map((name) => clip(same > 4 ? `…${name.slice(same - 3)}` : name, most));
}

function shortForms(names, most) {
  const sharers = new Map();
  for (const word of names.flatMap((name) => [...new Set(wordsOf(name))])) sharers.set(word, (sharers.get(word) ?? 0) + 1);
  const forms = new Map(names.map((name) => [name, name.length > most ? keepRareWords(name, most, sharers, names.length) : name]));
  const alike = () => {
    const groups = new Map();
    for (const [name, form] of forms) (groups.get(form) ?? groups.set(form, []).get(form)).push(name);
    return [...groups.values()].filter((group) => group.length > 1);
  };
  for (const group of alike()) keepDifference(group, most).forEach((form, i) => forms.set(group[i], form));
  for (const name of alike().flat()) forms.set(name, `${clip(name, most - 6)} #${names.indexOf(name) + 1}`);
  return forms;
}

// The name in at most so many letters, which must be 12 or more. It differs from the short form of
// each other name in `among`, such as the agents of its run.
function shorten(name, most, among = null) {
  if (name.length <= most || !among) return clip(name, most);
  const known = shortenings.get(among) ?? shortenings.set(among, new Map()).get(among);
  if (!known.has(most)) known.set(most, shortForms(among, most));
  return known.get(most).get(name) ?? clip(name, most);
}
