// What an entry said: its kept content, always as text, or why there is none to show.
"use strict";

const PART_TITLES = { body: "Message", request: "Request", arguments: "Arguments", result: "Result", event: "Streamed events" };
const GONE = { not_kept: "could not be kept", erased: "was erased", expired: "has expired" };
const UNASKED_BYTES = 256 * 1024; // More than this is fetched only when a person asks.
const CARD_CHARACTERS = 500;
const READER_CHARACTERS = 50000;
const HEX_BYTES = 48;
const MOST_INDENTS = 12;

function byteSize(bytes) {
  const [size, unit] = bytes >= 2 ** 20 ? [2 ** 20, "MiB"] : [2 ** 10, "KiB"];
  return bytes < size ? counted(bytes, "byte") : `${(bytes / size).toFixed(1)} ${unit}`;
}

// JSON gets line breaks, and its \u escapes are undone. It is rewritten token by token, because
// parsing it would round a long number and drop a repeated key.
function laidOut(text) {
  try {
    if (text.length > UNASKED_BYTES || typeof JSON.parse(text) !== "object") return text;
  } catch {
    return text;
  }
  let depth = 0;
  const line = () => `\n${"  ".repeat(Math.min(depth, MOST_INDENTS))}`;
  return text.replace(/"(?:[^"\\]+|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    if (token[0] === '"') return JSON.stringify(JSON.parse(token));
    depth += { "{": 1, "[": 1, "}": -1, "]": -1 }[token] ?? 0;
    if (token === "}" || token === "]") return line() + token;
    if (token === "{" || token === "[" || token === ",") return token + line();
    return token === ":" ? ": " : token.trim();
  });
}

// Each part of an answer of the content route, as {title, text} or {title, base64}. A result comes
// before its call, since it is what can poison an agent and the card has little room.
function sectionsOf(content) {
  const sections = ["body", "result", "request", "arguments"].map((part) =>
    ({ title: PART_TITLES[part], text: content[part] == null ? null : laidOut(content[part]), base64: content[`${part}Base64`] }));
  const events = content.events?.map((event) => event.body ?? `(not text, in base64: ${event.bodyBase64})\n`).join("");
  return [...sections, { title: PART_TITLES.event, text: events }].filter(({ text, base64 }) => (text ?? base64) != null)
    .map((section) => ({ ...section, hides: hasUnseen(section.text ?? "") }));
}

// Cuts between characters, and never inside one.
const cutAt = (text, at) => (text.codePointAt(at - 1) > 0xffff ? at + 1 : at);

function notText(base64) {
  const start = [...atob(base64.slice(0, (HEX_BYTES / 3) * 4))].map((byte) => byte.charCodeAt(0).toString(16).padStart(2, "0"));
  const bytes = (base64.length / 4) * 3 - (base64.slice(-2).split("=").length - 1);
  return [html("p", { class: "muted" }, `This is not UTF-8 text. It has ${byteSize(bytes)}${bytes > HEX_BYTES ? ", and begins" : ""}:`),
    html("pre", { class: "said" }, start.join(" "))];
}

// `more(left)` makes the control that leads to what is not shown.
function showSection({ title, text, base64, hides }, most, more) {
  const end = text && cutAt(text, most);
  return html("div", { class: "section" },
    html("div", { class: "row" }, html("h3", {}, title), hides && badge("Has hidden characters", "warn")),
    base64 ? notText(base64) : text === "" ? html("p", { class: "muted" }, "It is empty.") : html("pre", { class: "said" }, visibleText(text.slice(0, end))),
    text?.length > end && more(text.length - end));
}

// The card has little room. This dialog has the whole of the content, a long stretch at a time.
function openReader(view, seq, sections) {
  let most = READER_CHARACTERS;
  const body = html("div", { class: "stack", tabindex: 0, role: "group", "aria-label": "Content" });
  const draw = () => show(body, sections.map((section, i) => showSection(section, most, (left) =>
    html("button", { id: `read-on-${i}`, onclick: () => draw((most *= 2)) }, `Show more (${counted(left, "character")} left)`))));
  const title = `What entry ${seq} said`;
  draw();
  const dialog = openDialog(view, title, html("div", { class: "row apart" }, html("h2", {}, title), html("button", { onclick: () => dialog.close() }, "Close")), body);
  dialog.className = "reader";
}

// Why all or some of an item's content is not shown. It is null if nothing is missing.
function missingContent({ state, mayAct }, { entry, parts }) {
  if (!["delivery", "refusal", "tool_call"].includes(entry.event)) return null;
  if (!state.keep) return `This run keeps no content${entry.bodyDigest ? ", only its digest" : ""}.`;
  if (parts.length === 0) return entry.bodyDigest ? "Its content was not kept." : "No arguments or result are kept for it.";
  const gone = new Set(parts.filter((part) => part.state !== "kept").map((part) => GONE[part.state]));
  if (parts.every((part) => part.state !== "kept")) return `Its content ${listed([...gone])}.`;
  if (!mayAct) return "Its content is kept, but an auditor is not shown it.";
  return gone.size > 0 ? `Some of its content ${listed([...gone])}.` : null;
}
