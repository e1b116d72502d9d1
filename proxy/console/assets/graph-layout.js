// Chooses what the picture of a graph holds, and where each thing goes. It works in pixels, so
// that text is never scaled: a large team is drawn in part, and a narrow picture as one column.
"use strict";

const WHOLE_TEAM = 12;
const PART_OF_TEAM = 10;
const MOST_SOURCES = 3;
const NARROW_PX = 600;
const ROW_PX = 64;
const RIM_PX = 14; // Above and below the ring, for the label of an edge that bows outwards.
const NODE_PX = 16;
const LETTER_PX = 7.6;
const TROUBLED_TIE = 100; // More than any magnitude, so that an edge in trouble outweighs a busy one.

const magnitude = (count) => Math.ceil(Math.log2(1 + (count ?? 0)));

// Sorts by each of the scores in turn, highest first.
function ranked(items, scoresOf) {
  return items.map((item) => [item, scoresOf(item)])
    .sort(([, a], [, b]) => a.reduce((order, score, i) => order || b[i] - score, 0)).map(([item]) => item);
}

// Counts go by their magnitude, so that the order holds still while they grow.
const troubleOf = (member) => [magnitude(member.holds.length), Number(member.isolated), magnitude(member.stopped), Number(member.exposed), Number(member.fellBack)];
const isTroubled = (member) => troubleOf(member).some(Boolean);

// The focus, with those that it deals with or has reached; or else those in trouble, and their partners.
function chooseMembers(members, edges, focus) {
  if (members.length <= WHOLE_TEAM) return members;
  const [ties, traffic] = [members.map(() => 0), members.map(() => 0)];
  const matters = (index) => (focus === null ? isTroubled(members[index]) : index === focus);
  for (const edge of edges) {
    for (const [end, other] of [[edge.from, edge.to], [edge.to, edge.from]]) {
      traffic[end] += edge.messages ?? 0;
      if (matters(other)) ties[end] = Math.max(ties[end], 1 + magnitude(edge.messages) + TROUBLED_TIE * [edge.stopped, !edge.open, edge.cutBy === "fallback"].filter(Boolean).length);
    }
  }
  const order = focus === null
    ? ranked(members, (member) => [...troubleOf(member), Number(Boolean(member.role)), ties[member.index], magnitude(traffic[member.index])])
    : ranked(members.filter(({ index, hops }) => index === focus || ties[index] || hops),
      ({ index, hops }) => [Number(index === focus), Number(ties[index] > TROUBLED_TIE), hops ? 1 / hops : 0, ties[index]]);
  return order.slice(0, PART_OF_TEAM).sort((a, b) => a.index - b.index);
}

// The principal comes first. The rest follow the exposure and then the edges, so that those who talk
// lie side by side. An untrusted source comes just before the first member that it exposed.
function arrange(members, edges) {
  const [left, nodes, sources] = [new Map(members.map((member) => [member.index, member])), [], new Map()];
  const visit = (member) => {
    if (!left.delete(member?.index)) return;
    if (member.source && !sources.has(member.source) && sources.size < MOST_SOURCES) {
      sources.set(member.source, { name: member.source, role: "source", index: -1 - sources.size });
      nodes.push(sources.get(member.source));
    }
    nodes.push(member);
    const onward = edges.filter((edge) => edge.from === member.index && !edge.absent && member.role !== "principal");
    for (const edge of ranked(onward, ({ exposing }) => [Number(exposing)])) visit(left.get(edge.to));
  };
  [members.find(({ role }) => role === "principal"), members.find(({ source }) => source), ...members].forEach(visit);
  return { nodes, sources };
}

// Each place has the side on which its words go, and how many letters fit there.
function placeInColumn(count, width) {
  const x = Math.min(96, 40 + 12 * count);
  const letters = Math.floor((width - x - 2 * NODE_PX) / LETTER_PX);
  return { height: count * ROW_PX, column: true, places: Array.from({ length: count }, (_, i) => ({ x, y: (i + 0.5) * ROW_PX, side: 1, letters })) };
}

// Down the left side and up the right one.
function placeInRing(count, width, room) {
  const onLeft = Math.ceil(count / 2);
  const height = Math.max(room, onLeft * ROW_PX + 2 * RIM_PX);
  const margin = Math.max(Math.min(250, width * 0.27), (width - 620) / 2);
  const places = Array.from({ length: count }, (_, i) => {
    const [side, rows, row] = i < onLeft ? [-1, onLeft, i] : [1, count - onLeft, count - 1 - i];
    const along = rows > 1 ? (2 * row) / (rows - 1) - 1 : 0;
    const reach = (width / 2 - margin) * (rows > 2 ? 1 - 0.2 * along * along : 1);
    const span = Math.min(height - ROW_PX - 2 * RIM_PX, (rows - 1) * 230);
    return { x: width / 2 + side * reach, y: (height + along * span) / 2, side, letters: Math.floor((margin - 2 * NODE_PX) / LETTER_PX) };
  });
  return { height, places };
}

const placeNodes = (count, { width, height }) => (width < NARROW_PX ? placeInColumn(count, width) : placeInRing(count, width, height));

function towards(from, to, distance) {
  const share = distance / Math.hypot(to.x - from.x, to.y - from.y);
  return { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share };
}

const point = ({ x, y }) => `${x.toFixed(1)} ${y.toFixed(1)}`;

// The two directions of a pair lie apart, and an edge along one side bows away from the words.
function curveBetween(a, b, column) {
  const [dx, dy] = [b.x - a.x, b.y - a.y];
  const bow = column ? Math.min(2 * a.x - 40, 30 + Math.abs(dy) * 0.28) + (dy > 0 ? 0 : 26) : Math.abs(dy) * (Math.abs(dx) > 20 ? 0.12 : 0.3) + (dy > 0 ? 0 : 44);
  const sag = Math.sign(dx) * Math.min(Math.abs(dx) * 0.12, 2 * RIM_PX);
  const via = a.side === b.side
    ? { x: (a.x + b.x) / 2 - a.side * bow, y: a.y + dy / 2 }
    : { x: a.x + dx / 2 - dy * 0.12, y: a.y + dy / 2 + sag };
  const [start, tip] = [towards(a, via, NODE_PX + 6), towards(b, via, NODE_PX + 6)];
  const end = towards(tip, via, 10);
  const [wx, wy] = [(tip.y - end.y) * 0.45, (end.x - tip.x) * 0.45];
  const blend = (axis, t) => (1 - t) ** 2 * start[axis] + 2 * t * (1 - t) * via[axis] + t * t * end[axis];
  return {
    line: `M${point(start)}Q${point(via)} ${point(end)}`,
    head: `M${point(tip)}L${point({ x: end.x + wx, y: end.y + wy })} ${point({ x: end.x - wx, y: end.y - wy })}Z`,
    at: (t) => ({ x: blend("x", t), y: blend("y", t) }),
  };
}

// A spot on the curve where these lines of text cover no box in `taken`, to which it is added; or null.
function placeLabel(curve, lines, taken) {
  const size = { wide: Math.max(...lines.map((line) => line.length)) * 7.2 + 10, tall: lines.length * 14 + 4 };
  const covers = (a, b) => 2 * Math.abs(a.x - b.x) < a.wide + b.wide && 2 * Math.abs(a.y - b.y) < a.tall + b.tall;
  const box = [0.5, 0.38, 0.62, 0.26, 0.74].map((t) => ({ ...curve.at(t), ...size })).find((each) => !taken.some((other) => covers(each, other)));
  if (box) taken.push(box);
  return box ?? null;
}
