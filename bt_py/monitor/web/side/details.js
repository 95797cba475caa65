// The panel of the selected node.

import { duration, html, spell } from "../dom.js";
import { ancestors, errorOf, failureOf, lookOf, statusOf, valuesOf } from "../model.js";
import { ago, aside, failureRow, faultRow, findingRow, line, pair, pill, placeOf } from "./rows.js";

const THEN = { running: "when it started", halted: "when it was halted" };

export function details(node, view) {
  const { state, now } = view;
  const [status, since] = [statusOf(node, state), state.since[node.uid - 1]];
  const lapse = duration(now - since);
  const isDated = since !== null && status !== "error" && status !== "stuck";
  const [failure, error] = [failureOf(node, state), errorOf(node, state)];
  const when = error?.time === undefined ? "" : ago(error.time, view);
  return [
    line(
      html("h3", "", node.step),
      pill(lookOf(node, state), status),
      isDated && aside(status === "running" ? `for ${lapse}` : `${lapse} ago`),
    ),
    html("p", "path", node.line ? `${node.type} · ${placeOf(node)}` : node.type),
    node.parent && html("p", "path", ancestors(node).map((each) => each.step).join(" › ")),
    error && faultRow("error", {}, "Error", when, error.message),
    failure && html("h2", "inner", "Last failure"),
    failure && failureRow(failure, view),
    ...node.findings.map(findingRow),
    node.unknown && html("p", "about", "This node is unknown. --plugin loads your own nodes."),
    html("div", "ports", ...portRows(node, view)),
    node.attributes._description && html("p", "about", node.attributes._description),
    node.about && html("p", "about", node.about),
  ].filter(Boolean);
}

function portRows(node, { state, about }) {
  const isDrawing = about.mode === "drawing";
  const given = [...node.ports, ...node.defaults.map((port) => [...port, " (default)"])];
  const rows = given.flatMap(([name, text, remark = ""]) => {
    const key = node.keys.get(name);
    const row = pair(name, text || html("span", "note", "(empty)"), html("span", "note", remark + (key ? note(node, key, state) : "")));
    const port = node.declared[name] ?? node.declared[name.split(".")[0]];
    if (!port?.direction) return [row];
    const help = `${port.direction}, ${port.type}. ${port.text}`;
    return isDrawing ? [row, html("p", "help", help)] : [Object.assign(row, { title: help })];
  });
  const inPorts = new Set([...node.keys.values()].map(String));
  for (const [name, key] of node.reads) {
    if (!inPorts.has(String(key))) rows.push(pair(name, html("span", "note", note(node, key, state))));
  }
  return rows;
}

/** Says what a key held when the node used it, if that is known, and what it holds now. */
function note(node, key, state) {
  const { then, now } = valuesOf(node, key, state);
  const [before, after] = [then, now].map((value) => value?.map(spell)[0]);
  const status = statusOf(node, state);
  if (!then || before === after) {
    const current = now.length ? ` = ${after}` : " has no value";
    return then || status === "idle" ? current : `${current} now`;
  }
  const earlier = then.length ? ` = ${before}` : " had no value";
  return `${earlier} ${THEN[status] ?? "when it ran"}, now ${after ?? "no value"}`;
}
