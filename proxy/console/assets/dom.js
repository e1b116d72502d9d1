// Making elements. A string only ever becomes a text node or an attribute, never markup.
"use strict";

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return node;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function patch(node, next) {
  const [olds, news] = [[...node.childNodes], [...next.childNodes]];
  news.forEach((child, i) => {
    if (child.nodeName === "DETAILS" && olds[i]?.nodeName === "DETAILS" && olds[i].id === child.id) child.open = olds[i].open;
    if (!olds[i]) node.append(child);
    else if (olds[i].isEqualNode(child)) return;
    else if (olds[i].cloneNode(false).isEqualNode(child.cloneNode(false))) patch(olds[i], child);
    else olds[i].replaceWith(child);
  });
  olds.slice(news.length).forEach((old) => old.remove());
}

// Replaces only what differs, so that a click, a selection or an open <details> outlives a redraw.
// An element that stays keeps its listeners, so its id must tell what they do.
// The focus follows the id, and stays with `node` if that id is gone.
function show(node, ...children) {
  const next = fill(node.cloneNode(false), {}, children);
  const focused = node.contains(document.activeElement) && document.activeElement.id;
  patch(node, next);
  if (!focused) return;
  const heir = document.getElementById(focused) ?? Object.assign(node, { tabIndex: -1 });
  heir.focus({ preventScroll: true });
}

const badge = (text, tone = "") => html("span", { class: `badge ${tone}` }, text);
const figure = (number) => number.toLocaleString("en");
const counted = (count, one, many = `${one}s`) => `${figure(count)} ${count === 1 ? one : many}`;

function listed(names, most = 6) {
  if (names.length > most) return `${names.slice(0, most).join(", ")} and ${names.length - most} more`;
  return new Intl.ListFormat("en-GB").format(names);
}

// Gives `node` these children, and hides it when there are none. The focus then passes to its parent.
function showOrHide(node, ...children) {
  show(node, children);
  if (!node.hasChildNodes() && node === document.activeElement) Object.assign(node.parentNode, { tabIndex: -1 }).focus({ preventScroll: true });
  node.hidden = !node.hasChildNodes();
}

const card = (title, ...content) => html("section", { class: "card stack", "aria-label": title }, html("h2", {}, title), content);
const table = (titles, rows) => html("table", {}, html("thead", {}, html("tr", {}, titles.map((title) => html("th", {}, title)))), html("tbody", {}, rows));

// The first `most` items, and the others behind a fold. `list` makes an element of some items.
function folded(id, items, most, list) {
  return [list(items.slice(0, most)),
    items.length > most && html("details", { id }, html("summary", {}, `${figure(items.length - most)} more`), list(items.slice(most)))];
}

const field = (label, name, attributes = {}) =>
  html("label", { class: "field" }, label, html("input", { name, required: true, autocomplete: "off", ...attributes }));

const checkItem = (met, ...text) =>
  html("li", {}, html("span", { class: met ? "yes" : "no", role: "img", "aria-label": met ? "yes" : "no" }, met ? "✓" : "✕"), html("span", {}, text));

// A double click acts once.
function actionButton(view, id, text, tone, act) {
  return html("button", { id, class: tone, onclick: (event) => event.detail < 2 && view.attempt(act) }, text);
}

const linkButton = (id, text, onclick, attributes = {}) => html("button", { id, class: "link", onclick, ...attributes }, text);

// An agent's name, which picks it. `where` keeps the ids of two such buttons apart.
function agentButton(view, where, name) {
  const { agents } = view.state;
  const short = shorten(name, 24, agents);
  return linkButton(`${where}-${agents.indexOf(name)}`, short, () => view.select(name), { title: name, "aria-label": `Go to ${short}` });
}

// The journal holds free text percent-encoded, and may have cut it inside a character.
function freeText(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

// Times are in UTC, as the journal has them. `at` is a time in RFC 3339.
const dateOf = (at) => at.slice(0, 10);
const clockOf = (at) => at.slice(11, 19);
const momentOf = (at) => `${dateOf(at)} ${clockOf(at)} UTC`;

// A length of time, in its largest whole unit.
function duration(seconds) {
  const [size, unit] = [[86400, "day"], [3600, "hour"], [60, "minute"]].find(([least]) => seconds >= 2 * least) ?? [1, "second"];
  return counted(Math.max(0, Math.floor(seconds / size)), unit);
}

// The link to a run, with what else its view should start from, such as {seq, agent}.
const linkTo = (run, place = {}) => `#${new URLSearchParams({ run, ...place })}`;
