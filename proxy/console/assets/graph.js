// Draws the communication graph, for the console and for the report. Shape, dashes and words say
// all that colour does.
//
// A scene is {agents: [name], edges: [{from, to, open, messages}], isolated: [index]}, with agents
// known by index. `messages` counts those delivered. The rest is optional:
//   an edge's `stopped`, `absent` (it was never open) and `cutBy`
//   roles     "principal", "store" or null, for each agent
//   exposures [{agent, sender}] or [{agent, source}]: the member, or the untrusted source, that exposed it
//   calls     [{agent, what, passed, stopped}], the ones that matter most first
//   holds     [{agent, what}]: what waits for a person, and its tool if it has one
//   reach     {subject, steps: [{from, to, hops}]}
//   selected, onSelect, and room, which is the {width, height} to fill
"use strict";

const MOST_LABELS = 14;
const MOST_NOTES = 3;
const CLEAR_IDLE_EDGES = 10; // In a picture with more edges than this, the idle ones fade.
const CLEAR_EDGES = 28; // With more than this, so do the others that show no trouble.

// All that the scene says of each agent.
function membersOf(scene) {
  const members = scene.agents.map((name, index) => ({
    name, index, role: scene.roles?.[index], isolated: false, exposed: false, fellBack: false, stopped: 0, stoppedMessages: 0, calls: [], holds: [],
    selected: scene.selected === index, subject: scene.reach?.subject === index,
  }));
  for (const index of scene.isolated) members[index].isolated = true;
  for (const { to, from, hops } of scene.reach?.steps ?? []) Object.assign(members[to], { hops, reachedBy: from });
  for (const { agent, sender, source } of scene.exposures ?? []) Object.assign(members[agent], { exposed: true, sender, source });
  for (const { from, stopped = 0, cutBy } of scene.edges) {
    members[from].stoppedMessages += stopped;
    members[from].fellBack ||= cutBy === "fallback";
  }
  for (const call of scene.calls ?? []) members[call.agent].calls.push(call);
  for (const hold of scene.holds ?? []) members[hold.agent].holds.push(hold);
  for (const member of members) member.stopped = member.calls.reduce((sum, call) => sum + call.stopped, member.stoppedMessages);
  return members;
}

const statesOf = ({ role, isolated, exposed, subject, hops }) =>
  [role === "source" ? "untrusted source" : role, isolated && "isolated", exposed && "exposed", subject && "traced", hops && `reached in ${counted(hops, "hop")}`].filter(Boolean);

// The lines under a name, as [text, tone]. A tool's name gives way so that its number fits.
function notesOf(node, letters = Infinity) {
  const { calls = [], holds = [], stoppedMessages, isolated, exposed, role } = node;
  const refused = calls.filter((call) => call.stopped > 0);
  const about = (what, count) => `${shorten(what, Math.max(12, letters - count.length - 2))}: ${count}`;
  const states = statesOf(node).join(", ");
  return [
    states && [states.length > letters ? states.replace("reached in ", "") : states, isolated ? "bad" : exposed || role === "source" ? "warn" : ""],
    holds.length > 0 && [about(holds.every(({ what }) => what === holds[0].what) && holds[0].what || "actions", `${figure(holds.length)} held`), "bad"],
    refused.length > 0 && [about(refused.length > 1 ? counted(refused.length, "tool") : refused[0].what, `${figure(node.stopped - stoppedMessages)} refused`), "bad"],
    stoppedMessages > 0 && [`${counted(stoppedMessages, "message")} stopped`, "bad"],
    calls[0]?.passed > 0 && [about(calls[0].what, `${figure(calls[0].passed)} let by`), ""],
  ].filter(Boolean);
}

const markOf = ({ isolated, subject, hops, exposed, role }) => (isolated ? "✕" : subject ? "★" : hops ? String(hops) : exposed || role === "source" ? "!" : "");

const classesOf = ({ role, exposed, isolated, subject, hops, selected, stopped, holds }) =>
  [role, exposed && "exposed", isolated && "isolated", subject && "subject", hops && "reached", selected && "selected", (stopped || holds?.length) && "stopping"].filter(Boolean).join(" ");

function drawBody(size, { role, isolated, subject, hops }) {
  const far = size * 1.25;
  const rim = `a${size} ${size * 0.35} 0 0 0`;
  const path = (d) => svg("path", { class: "body", d });
  if (role === "source") return path(`M0 ${-far}L${far} ${size * 0.8}H${-far}Z`);
  if (role === "store") return path(`M${size} ${-size * 0.65}${rim} ${-2 * size} 0v${size * 1.3}${rim} ${2 * size} 0Zm${-2 * size} 0${rim} ${2 * size} 0`);
  if (isolated) return svg("rect", { class: "body", x: -size, y: -size, width: 2 * size, height: 2 * size, rx: size / 6 });
  return subject || hops ? path(`M0 ${-far}L${far} 0 0 ${far} ${-far} 0Z`) : svg("circle", { class: "body", r: size });
}

// What makes one of a group of members a button. Tab stops at one, and the arrows move among them.
function pickable(scene, member, group, prefix) {
  return scene.onSelect && {
    id: `${prefix}-${member.index}`, role: "button", "aria-pressed": String(member.selected),
    tabindex: member === (group.find((each) => each.selected) ?? group[0]) ? 0 : -1,
    onkeydown: (event) => {
      const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
      const all = [...event.currentTarget.closest("[role=group]").querySelectorAll("[role=button]")];
      if (step) all.at((all.indexOf(event.currentTarget) + step) % all.length).focus();
      else if (event.key === "Enter" || event.key === " ") scene.onSelect(member.index);
      else return;
      event.preventDefault();
    },
  };
}

// No attribute holds a count, so that a click outlives a redraw.
function drawNode(scene, node, { x, y, side, letters }, members) {
  const notes = notesOf(node, Math.floor(letters * 1.1)).slice(0, MOST_NOTES);
  const line = (row, attributes, text) =>
    svg("text", { x: side * (NODE_PX + 14), y: row * 14.5 - notes.length * 7.25, "text-anchor": side > 0 ? "start" : "end", ...attributes }, text);
  const isPickable = node.role !== "source" && Boolean(scene.onSelect);
  return svg("g", {
      class: `${node.role === "source" ? "" : "agent "}${classesOf(node)}`, "data-index": node.index,
      transform: `translate(${point({ x, y })})`, onclick: isPickable && (() => scene.onSelect(node.index)),
    },
    svg("title", {}, [node.name, ...notesOf(node).map(([text]) => text)].join("\n")),
    svg("g", isPickable ? { ...pickable(scene, node, members, "agent"), "aria-label": [node.name, ...statesOf(node)].join(", ") } : {},
      svg("circle", { class: "ring", r: NODE_PX + 8 }), drawBody(NODE_PX, node)),
    svg("text", { class: "mark", y: node.role === "source" || node.role === "store" ? 3 : 0 }, markOf(node)),
    line(-0.1, { class: "name" }, shorten(node.name, Math.floor(letters * 0.88), scene.agents)),
    notes.map(([text, tone], row) => line(row + 1, { class: `note ${tone}` }, text)));
}

// Each number has its word, so that it cannot be taken for the other.
const edgeLines = ({ open, absent, cutBy, messages, stopped }) => [
  !open && [absent ? "no edge" : cutBy === "fallback" ? "cut by fallback" : "cut", "bad"],
  messages > 0 && [`${figure(messages)} delivered`, ""],
  stopped > 0 && [`${figure(stopped)} stopped`, "bad"],
].filter(Boolean);

function drawEdges(edges, placeOf, column, focus) {
  const most = Math.max(1, ...edges.map((edge) => edge.messages ?? 0));
  const isChosen = (edge) => edge.spread || edge.from === focus || edge.to === focus;
  const taken = [...placeOf.values()].map((place) => ({ ...place, wide: 2 * NODE_PX + 14, tall: 2 * NODE_PX + 10 }));
  const labels = [];
  const lines = ranked(edges, (edge) => [magnitude(edge.stopped), Number(isChosen(edge)), Number(edge.cutBy === "fallback"), magnitude(edge.messages)]).map((edge) => {
    const curve = curveBetween(placeOf.get(edge.from), placeOf.get(edge.to), column);
    const isPlain = edges.length > CLEAR_EDGES && !edge.messages && !edge.stopped && edge.cutBy !== "fallback";
    const words = isPlain ? [] : edgeLines(edge);
    const kind = !edge.open ? "cut" : edge.spread ? "" : edge.exposing ? "exposing" : edge.messages ? "busy" : "idle";
    const faint = (isPlain && edge.open) || edges.length > (kind === "idle" ? CLEAR_IDLE_EDGES : CLEAR_EDGES) && !isChosen(edge) && !edge.stopped && kind !== "exposing";
    const box = !column && words.length > 0 && labels.length < MOST_LABELS && placeLabel(curve, words.map(([text]) => text), taken);
    if (box) labels.push(svg("g", { class: `label ${kind || "spread"}`, transform: `translate(${point(box)})` },
      svg("rect", { x: -box.wide / 2, y: -box.tall / 2, width: box.wide, height: box.tall, rx: 4 }),
      words.map(([text, tone], row) => svg("text", { class: tone, y: (row - (words.length - 1) / 2) * 14 }, text))));
    return svg("g", { class: ["edge", kind, edge.absent && "absent", edge.spread && "spread", faint && "faint"].filter(Boolean).join(" ") },
      svg("path", { class: "line", d: curve.line, "stroke-width": edge.spread ? 4.5 : 1.4 + (edge.open ? Math.round(2 * Math.sqrt((edge.messages ?? 0) / most)) : 0) }),
      svg("path", { class: "head", d: curve.head }));
  });
  return [lines.reverse(), labels];
}

const focusOf = (scene) => scene.selected ?? scene.reach?.subject ?? null;

function drawGraph(canvas, scene) {
  const { room = { width: Math.min(860, innerWidth - 64), height: 340 } } = scene;
  const all = membersOf(scene);
  const members = chooseMembers(all, scene.edges, focusOf(scene));
  const drawn = new Set(members.map((member) => member.index));
  const edges = scene.edges.filter(({ from, to }) => from !== to && drawn.has(from) && drawn.has(to))
    .map((edge) => ({ ...edge, spread: all[edge.to].reachedBy === edge.from, exposing: all[edge.to].sender === edge.from }));
  const { nodes, sources } = arrange(members, edges);
  const { places, height, column } = placeNodes(nodes.length, room);
  for (const { index, source } of members) if (sources.has(source)) edges.push({ from: sources.get(source).index, to: index, open: true, exposing: true });
  fill(canvas, { viewBox: `0 0 ${room.width} ${height}`, height }, []);
  show(canvas, svg("g", {}, drawEdges(edges, new Map(nodes.map((node, i) => [node.index, places[i]])), column, focusOf(scene))),
    nodes.map((node, i) => drawNode(scene, node, places[i], members)));
}

// Every member of a team that is too large to draw whole, with those in trouble first.
function graphRoster(scene) {
  const members = ranked(membersOf(scene), (member) => [...troubleOf(member), member.hops ? 1 / member.hops : 0, Number(Boolean(member.role))]);
  const [focus, longest] = [focusOf(scene), Math.max(...scene.agents.map((name) => name.length))];
  const chosen = focus !== null ? `${shorten(scene.agents[focus], 40, scene.agents)} and those nearest to it`
    : members.some(isTroubled) ? "those in most trouble and their partners" : "the busiest";
  return members.length > WHOLE_TEAM && html("div", { class: "roster" },
    html("p", { class: "muted" }, `Drawn: ${chooseMembers(membersOf(scene), scene.edges, focus).length} of ${figure(members.length)}, ${chosen}. All are listed here.`),
    html("div", { class: `members ${longest > 14 ? "long" : ""}`, role: "group", "aria-label": "All members" }, members.map((member) =>
      html("div", { class: `member ${classesOf(member)}`, title: member.name, onclick: scene.onSelect && (() => scene.onSelect(member.index)), ...pickable(scene, member, members, "member") },
        html("span", { class: "name" }, shorten(member.name, 27, scene.agents)), " ",
        html("small", {}, [...statesOf(member), member.holds.length > 0 && `${figure(member.holds.length)} held`, member.stopped > 0 && `${figure(member.stopped)} stopped`].filter(Boolean).join(", ").replace("reached in ", ""))))));
}

// Explains only the lines that the scene has. Each shape is named in the picture itself.
function graphLegend(scene) {
  const key = (text, kind, width, isUsed) => isUsed() && html("li", {},
    svg("svg", { class: "graph", viewBox: "-13 -8 26 16", "aria-hidden": "true" },
      svg("g", { class: `edge ${kind}` }, svg("path", { class: "line", d: "M-13 0H13", "stroke-width": width }))), text);
  const some = (test) => () => scene.edges.some(test);
  return html("ul", { class: "legend" },
    key("open", "idle", 1.4, some((edge) => edge.open && !edge.messages)), key("traffic", "busy", 2.6, some((edge) => edge.open && edge.messages)),
    key("cut", "cut", 1.6, some((edge) => !edge.open && !edge.absent)), key("no edge", "cut absent", 1.6, some((edge) => edge.absent)),
    key("exposed by", "exposing", 2, () => scene.exposures?.length > 0), key("traced path", "spread", 4.5, () => scene.reach?.steps.length > 0));
}
