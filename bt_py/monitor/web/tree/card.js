// One node's drawing.

import { clip, svg } from "../dom.js";

export const HEIGHT = 40;
const TEXT_X = 37;
const MAX_LINES = 3;
const MIN_ROOM = 40;
const GLYPHS = [
  [/^ReactiveSequence/, "↠"],
  [/Sequence/, "→"],
  [/Fallback|^Recovery/, "?"],
  [/^Parallel/, "⇉"],
  [/^Inverter/, "!"],
  [/^(Repeat|Retry|Loop|KeepRunning|RoundRobin)/, "↻"],
];
const KIND_GLYPHS = { Action: "▸", Condition: "◆", Control: "⋮", Decorator: "◇", SubTree: "⊞" };

const [measureTitle, measureDetail, measureReason] = ["600 13px", "11px", "12px"].map(rulerFor);

/** Returns a function that gives the width of a text in this font. */
function rulerFor(font) {
  const ruler = document.createElement("canvas").getContext("2d");
  ruler.font = `${font} ${getComputedStyle(document.body).fontFamily}`;
  return (text) => ruler.measureText(text).width;
}

function subtitle(node) {
  if (node.kind === "SubTree") return node.title === node.type ? "SubTree" : node.type;
  const { code, action_name, service_name, topic_name } = node.attributes;
  const gist = code ?? action_name ?? service_name ?? topic_name;
  if (gist) return gist;
  if (node.title !== node.type) return node.type;
  return node.ports.map(([name, text]) => `${name}=${text}`).join("  ");
}

function glyph(node) {
  if (node.unknown) return "¿";
  const special = node.children.length && GLYPHS.find(([pattern]) => pattern.test(node.id));
  return special ? special[1] : (KIND_GLYPHS[node.kind] ?? "");
}

const textsOf = (node) => [clip(node.title, 28), clip(subtitle(node), 26)];

/** Returns the width of a node's card. */
export function widthOf(node) {
  const [title, below] = textsOf(node);
  const text = Math.max(measureTitle(title), measureDetail(below));
  return Math.ceil(TEXT_X + text + (node.children.length ? 17 : 13));
}

/** Makes a node's card, whose left edge has its middle at the origin. */
export function makeCard(node, width) {
  const [title, below] = textsOf(node);
  const round = node.kind === "Condition";
  const count = svg("text", { class: "count", x: width + 14 }, `${node.size - 1} more`);
  const reason = svg("g", { class: "reason", transform: `translate(${width + 12} 0)` });
  const element = svg(
    "g",
    { "data-uid": node.uid },
    svg("rect", { class: "box", y: -HEIGHT / 2, width, height: HEIGHT, rx: round ? 20 : 8 }),
    svg("rect", { class: "badge", x: 8, y: -11, width: 22, height: 22, rx: round ? 11 : 5 }),
    svg("text", { class: "glyph", x: 19 }, glyph(node)),
    svg("text", { class: "name", x: TEXT_X, y: below ? -7 : 0 }, title),
    below && svg("text", { class: "detail", x: TEXT_X, y: 8.5 }, below),
    ...(node.children.length ? [foldButton(width), count] : [reason]),
  );
  return { element, reason };
}

/** Writes a reason beside a card, wrapped to `room`. If lines run out, it ends with "…". */
export function showReason(card, text, room) {
  const lines = [];
  let rest = room < MIN_ROOM ? [] : [...text.replace(/\s+/g, " ").trim()];
  while (rest.length && lines.length < MAX_LINES) {
    let end = 1;
    while (end < rest.length && measureReason(`${rest.slice(0, end + 1).join("")}…`) < room) end++;
    const space = end < rest.length ? rest.lastIndexOf(" ", end) + 1 : 0;
    lines.push(rest.splice(0, space || end).join(""));
  }
  if (rest.length) lines.push(`${lines.pop().trimEnd()}…`);
  const y = (index) => 14 * (index - (lines.length - 1) / 2);
  card.reason.replaceChildren(...lines.map((line, index) => svg("text", { y: y(index) }, line)));
}

function foldButton(x) {
  return svg(
    "g",
    { class: "fold", transform: `translate(${x} 0)` },
    svg("circle", { r: 7 }),
    svg("path", { d: "M-3 0h6" }),
    svg("path", { class: "upright", d: "M0-3v6" }),
  );
}
