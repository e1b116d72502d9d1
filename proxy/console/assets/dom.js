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
    if (!olds[i]) node.append(child);
    else if (olds[i].isEqualNode(child)) return;
    else if (olds[i].cloneNode(false).isEqualNode(child.cloneNode(false))) patch(olds[i], child);
    else olds[i].replaceWith(child);
  });
  olds.slice(news.length).forEach((old) => old.remove());
}

// Replaces only what differs, so that a click or a selection outlives a redraw. An element that
// stays keeps its listeners, so its id must tell what they do. The focus follows the id.
function show(node, ...children) {
  const next = fill(node.cloneNode(false), {}, children);
  const focused = node.contains(document.activeElement) && document.activeElement.id;
  patch(node, next);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

const badge = (text, tone = "") => html("span", { class: `badge ${tone}` }, text);
const figure = (number) => number.toLocaleString("en");
const counted = (count, one, many = `${one}s`) => `${figure(count)} ${count === 1 ? one : many}`;

function listed(names, most = 6) {
  if (names.length > most) return `${names.slice(0, most).join(", ")} and ${names.length - most} more`;
  return new Intl.ListFormat("en-GB").format(names);
}
