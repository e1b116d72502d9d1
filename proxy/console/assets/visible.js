// Showing a stranger's text with nothing hidden in it.
"use strict";

// Whatever shows as nothing or reorders its neighbours, apart from line ends, tabs and the mark that
// colours an emoji. Tag characters come first: they spell ASCII that a model reads and a person does not.
const UNSEEN = /([\u{E0020}-\u{E007E}]+)|(?![\t\n]|\r\n|(?<=\p{Emoji})\uFE0F)([\p{Cc}\p{Cf}\p{Co}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}])\2*/gu;
const TAG_BASE = 0xe0000;

function unseenMark([run, tags, character]) {
  const codes = [...run].map((each) => each.codePointAt(0));
  const words = tags ? `hidden: ${codes.map((code) => String.fromCharCode(code - TAG_BASE)).join("")}`
    : `U+${character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}${codes.length > 1 ? ` ×${codes.length}` : ""}`;
  return html("span", { class: "unseen" }, `‹${words}›`);
}

// The text as a child for html(), with a mark in place of each character that would not be seen.
function visibleText(text) {
  const fragment = new DocumentFragment();
  let from = 0;
  for (const match of text.matchAll(UNSEEN)) {
    fragment.append(text.slice(from, match.index), unseenMark(match));
    from = match.index + match[0].length;
  }
  fragment.append(text.slice(from));
  return fragment;
}

const hasUnseen = (text) => text.search(UNSEEN) >= 0;
