// Draws the communication graph, for the console and for the report.
//
// A scene is {agents: [name], edges: [{from, to, open, messages}], isolated: [index]}, with agents
// known by index. It may have `reach` {subject, steps: [{from, to, hops}]}, `selected`,
// `onSelect`, `exposed` [index], and `roles`, which has "principal", "store" or null for each agent.
// Shape, dashes and marks say all that colour does.
"use strict";

const DETAILED_AGENTS = 14;
const DETAILED_EDGES = 40;
const MOST_EDGES = 600;

const ringFont = (size) => Math.min(17, size * 2.2);
const ringLetters = (size) => (size > 6 ? 12 : 16);

function placeAgents(names) {
  const count = names.length;
  const detailed = count <= DETAILED_AGENTS;
  const [wide, tall] = detailed ? [count > 6 ? 330 : 270, count > 6 ? 190 : 150] : [400, 400];
  const size = detailed ? (count > 6 ? 18 : 24) : Math.min(13, (Math.PI * 360) / count);
  const start = count === 2 ? Math.PI : -Math.PI / 2 - (count % 2 ? 0 : Math.PI / count);
  const places = Array.from({ length: count }, (_, i) => {
    const angle = start + (2 * Math.PI * i) / count;
    return { x: wide * Math.cos(angle), y: tall * Math.sin(angle), angle };
  });
  const letters = Math.min(ringLetters(size), Math.max(...names.map((name) => name.length)));
  const ring = size + 12 + letters * ringFont(size) * 0.68;
  const span = (axis, margin) => {
    const along = places.map((place) => place[axis]);
    return [Math.min(...along) - margin, Math.max(...along) - Math.min(...along) + 2 * margin];
  };
  const [[left, width], [top, height]] = [span("x", detailed ? 215 : ring), span("y", detailed ? 78 : ring)];
  return { detailed, size, places, viewBox: `${left} ${top} ${width} ${height}`, corner: { x: left + 4, y: top + height - 14 } };
}

function towards(from, to, distance) {
  const share = distance / Math.hypot(to.x - from.x, to.y - from.y);
  return { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share };
}

const point = ({ x, y }) => `${x.toFixed(1)} ${y.toFixed(1)}`;

// It bends to the right, so that the two directions of a pair lie apart.
function curveOf({ places, size, detailed }, edge) {
  const [a, b] = [places[edge.from], places[edge.to]];
  const pull = detailed ? 0.5 : 0.5 - Math.min(0.4, 0.1 + Math.hypot(b.x - a.x, b.y - a.y) / 1400);
  const bend = detailed ? 0.09 : 0.02;
  const via = { x: (a.x + b.x) * pull - (b.y - a.y) * bend, y: (a.y + b.y) * pull + (b.x - a.x) * bend };
  const [start, tip] = [towards(a, via, size + 4), towards(b, via, size + 4)];
  const length = detailed ? 12 : 8;
  const end = towards(tip, via, length);
  const [dx, dy] = [(tip.y - end.y) * 0.45, (end.x - tip.x) * 0.45];
  const along = (axis) => 0.42 * start[axis] + 0.46 * via[axis] + 0.12 * end[axis];
  return {
    line: `M${point(start)}Q${point(via)} ${point(end)}`,
    head: `M${point(tip)}L${point({ x: end.x + dx, y: end.y + dy })} ${point({ x: end.x - dx, y: end.y - dy })}Z`,
    label: { x: along("x").toFixed(1), y: along("y").toFixed(1) },
  };
}

// Thousands of lines would be a blot. The busiest are kept, of the open and of the cut, and all that `matter`.
function thinned(edges, matter) {
  if (edges.length <= MOST_EDGES) return edges;
  const rest = edges.filter((edge) => !matter(edge)).sort((a, b) => b.messages - a.messages);
  const first = (test) => rest.filter(test).slice(0, MOST_EDGES);
  return [...first((edge) => edge.open && edge.messages > 0), ...first((edge) => !edge.open), ...edges.filter(matter)];
}

// Edges of one look share one element, which keeps them quick.
function drawEdges(layout, scene) {
  const senderTo = new Map((scene.reach?.steps ?? []).map((step) => [step.to, step.from]));
  const isOnPath = (edge) => senderTo.get(edge.to) === edge.from;
  const isChosen = (edge) => edge.from === scene.selected || edge.to === scene.selected;
  const edges = thinned(scene.edges, (edge) => isOnPath(edge) || isChosen(edge));
  const omitted = scene.edges.length - edges.length;
  const most = scene.edges.reduce((max, edge) => Math.max(max, edge.messages), 1);
  const many = scene.edges.length > DETAILED_EDGES;
  const looks = new Map();

  for (const edge of edges) {
    const [onPath, chosen] = [isOnPath(edge), isChosen(edge)];
    let kind = edge.open ? (edge.messages ? "busy" : "idle") : "cut";
    if (onPath) kind = edge.open ? "spread" : "cut spread";
    const faint = many && !onPath && !chosen && edge.open;
    const weight = edge.open && edge.messages ? 1 + Math.round(2 * Math.sqrt(edge.messages / most)) : 1;
    const width = (onPath ? 4.5 : weight + 0.4) * (layout.detailed || kind === "cut" ? 1 : 0.55);
    const name = `edge ${kind}${faint ? " faint" : ""}`;
    const key = `${onPath ? 2 : Number(!faint)} ${name} ${width}`;
    if (!looks.has(key)) looks.set(key, { name, width, line: "", head: "", labels: [] });
    const look = looks.get(key);
    const curve = curveOf(layout, edge);
    const text = `${edge.open ? "" : "✕ "}${edge.messages ? figure(edge.messages) : ""}`.trim();
    look.line += curve.line;
    look.head += curve.head;
    if (text && layout.detailed && (!many || chosen)) look.labels.push(svg("text", curve.label, text));
  }
  const groups = [...looks.keys()].sort().map((key) => {
    const { name, width, line, head, labels } = looks.get(key);
    return svg("g", { class: name },
      svg("path", { class: "line", d: line, "stroke-width": width }),
      svg("path", { class: "head", d: head }), labels);
  });
  return [groups, omitted > 0 && svg("text", { class: "note", "font-size": 15, ...layout.corner }, `${counted(omitted, "quieter edge")} not drawn`)];
}

// The end is kept, since that is often all that tells two agents apart.
const shorten = (name, most) => (name.length > most ? `${name.slice(0, most - 6)}…${name.slice(-5)}` : name);

function drawName({ detailed, size }, place, name, note) {
  if (!detailed) {
    const flipped = Math.cos(place.angle) < 0;
    return svg("text", {
      class: "name radial", x: (flipped ? -1 : 1) * (size + 7), "text-anchor": flipped ? "end" : "start",
      transform: `rotate(${((place.angle * 180) / Math.PI + (flipped ? 180 : 0)).toFixed(1)})`,
      "font-size": ringFont(size).toFixed(1),
    }, shorten(name, ringLetters(size)));
  }
  const beside = Math.abs(Math.cos(place.angle)) > 0.35;
  const side = Math.sign(Math.round(place.x));
  const x = side * (beside ? size + 12 : -size);
  const y = beside ? (note ? -8 : 0) : Math.sign(place.y) * (size + 16) - (note && place.y < 0 ? 16 : 0);
  const anchor = { "text-anchor": ["end", "middle", "start"][side + 1], x };
  return [
    svg("text", { ...anchor, class: "name", y, "font-size": 16 }, shorten(name, 17)),
    note && svg("text", { ...anchor, class: "note", y: y + 18, "font-size": 13 }, note),
  ];
}

function drawBody(size, isolated, reached, role) {
  if (isolated) return svg("rect", { class: "body", x: -size, y: -size, width: 2 * size, height: 2 * size, rx: size / 6 });
  const far = size * 1.25;
  if (reached) return svg("path", { class: "body", d: `M0 ${-far}L${far} 0 0 ${far} ${-far} 0Z` });
  if (role === "store") {
    const rim = `a${size} ${size * 0.35} 0 0 0`;
    return svg("path", { class: "body", d: `M${size} ${-size * 0.65}${rim} ${-2 * size} 0v${size * 1.3}${rim} ${2 * size} 0Zm${-2 * size} 0${rim} ${2 * size} 0` });
  }
  return svg("circle", { class: "body", r: size });
}

function drawAgent(layout, scene, index, isolated, hops) {
  const { places, size, detailed } = layout;
  const name = scene.agents[index];
  const subject = scene.reach?.subject === index;
  const [role, exposed] = [scene.roles?.[index], scene.exposed?.includes(index)];
  const notes = [role, exposed && "exposed", isolated && "isolated", subject && "source", hops && `${isolated || role || exposed ? "" : "reached in "}${counted(hops, "hop")}`];
  const note = notes.filter(Boolean).join(", ");
  const states = { principal: role === "principal", store: role === "store", exposed, isolated, subject, reached: hops, selected: scene.selected === index };
  const interaction = scene.onSelect && {
    id: `agent-${index}`, role: "button", "aria-pressed": String(states.selected),
    "aria-label": note ? `${name}, ${note}` : name,
    tabindex: index === (scene.selected ?? 0) ? 0 : -1,
    onclick: () => scene.onSelect(index),
    onkeydown: (event) => {
      const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
      if (step) document.getElementById(`agent-${(index + step + places.length) % places.length}`).focus();
      else if (event.key === "Enter" || event.key === " ") scene.onSelect(index);
      else return;
      event.preventDefault();
    },
  };
  const mark = isolated ? "✕" : subject ? "★" : hops ? String(hops) : exposed ? "!" : "";
  return svg("g", {
    class: ["agent", ...Object.keys(states).filter((state) => states[state])].join(" "),
    transform: `translate(${point(places[index])})`, ...interaction,
  },
  svg("title", {}, note ? `${name} (${note})` : name),
  svg("circle", { class: "ring", r: (size * 1.45 + 1).toFixed(1) }),
  drawBody(size, isolated, subject || hops, role),
  mark && size > 8 && svg("text", { class: "mark", "font-size": size * 0.85 }, mark),
  drawName({ detailed, size: detailed ? size * 1.3 : size }, places[index], name, note));
}

function drawGraph(canvas, scene) {
  const layout = placeAgents(scene.agents);
  const isolated = new Set(scene.isolated);
  const hops = new Map((scene.reach?.steps ?? []).map((step) => [step.to, step.hops]));
  canvas.setAttribute("viewBox", layout.viewBox);
  show(canvas, svg("g", {}, drawEdges(layout, scene)),
    scene.agents.map((_, i) => drawAgent(layout, scene, i, isolated.has(i), hops.get(i))));
}

function graphLegend() {
  const key = (text, drawing) =>
    html("li", {}, svg("svg", { class: "graph", viewBox: "-13 -8 26 16", "aria-hidden": "true" }, drawing), text);
  const line = (kind, width) =>
    svg("g", { class: `edge ${kind}` }, svg("path", { class: "line", d: "M-13 0H13", "stroke-width": width }));
  const node = (kind) => svg("g", { class: `agent ${kind}` }, drawBody(5.5, kind === "isolated", true));
  return html("ul", { class: "legend" },
    key("open", line("idle", 1.2)), key("traffic", line("busy", 2.6)), key("cut", line("cut", 1.6)),
    key("isolated", node("isolated")), key("reached", node("reached")), key("its path", line("spread", 4.5)));
}
