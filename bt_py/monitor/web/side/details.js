// The panel of the selected node.

import { breakable, duration, html, spell } from "../dom.js";
import { OLD } from "../health.js";
import { ancestors, errorOf, failureOf, keysRead, lookOf, statusOf, valuesOf } from "../model.js";
import { ago, aside, failureRow, faultRow, findingRow, line, pair, pill, placeOf } from "./rows.js";

const THEN = { running: "when it started", halted: "when it was halted" };

export function details(node, view) {
  const { state, now } = view;
  const [status, since] = [statusOf(node, state), state.since[node.uid - 1]];
  const lapse = duration(now - since);
  const isDated = since !== null && !["error", "stuck", "paused"].includes(status);
  const [failure, error] = [failureOf(node, state), errorOf(node, state)];
  const when = error?.time === undefined ? "" : ago(error.time, view);
  return [
    line(
      html("h3", "", node.step),
      pill(lookOf(node, state), status),
      isDated && aside(status === "running" ? `for ${lapse}` : `${lapse} ago`),
    ),
    html("p", "path", ...breakable(node.line ? `${node.type} · ${placeOf(node)}` : node.type)),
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

function portRows(node, view) {
  const { state, about } = view;
  const isDrawing = about.mode === "drawing";
  const given = [...node.ports, ...node.defaults.map((port) => [...port, " (default)"])];
  const rows = given.flatMap(([name, text, remark = ""]) => {
    const key = node.keys.get(name);
    const row = pair(name, text || html("span", "note", "(empty)"), html("span", "note", remark + (key ? note(node, key, view) : "")));
    const port = node.declared[name] ?? node.declared[name.split(".")[0]];
    if (!port?.direction) return [row];
    const help = `${port.direction}, ${port.type}. ${port.text}`;
    return isDrawing ? [row, html("p", "help", help)] : [Object.assign(row, { title: help })];
  });
  const inPorts = new Set([...node.keys.values()].map(String));
  for (const [name, key] of keysRead(node, state)) {
    if (!inPorts.has(String(key))) rows.push(pair(name, html("span", "note", note(node, key, view))));
  }
  return rows;
}

/** Says what a key held when the node used it, if that is known, and what it holds now. */
function note(node, key, view) {
  const { state } = view;
  const { then, now, readAt, knownAt, formerTopic } = valuesOf(node, key, state);
  const [before, after] = [then, now].map((value) => value?.map(spell)[0]);
  const status = statusOf(node, state);
  const lapse = (time) => `${duration(view.now - time)} ago`;
  const age = view.now - (knownAt ?? state.t);
  const present = age > OLD ? lapse(knownAt ?? state.t) : "now";
  const isOtherTime = readAt !== undefined && readAt !== state.since[node.uid - 1];
  const source = formerTopic ? ` on ${formerTopic}` : "";
  const earlier = (then?.length ? ` = ${before}` : " had no value") + source;
  if (!then) {
    const current = now.length ? ` = ${after}` : " has no value";
    return status === "idle" && age <= OLD ? current : `${current} ${present}`;
  }
  if (before === after && !isOtherTime) return earlier;
  const when = isOtherTime ? `when read ${lapse(readAt)}` : (THEN[status] ?? "when it ran");
  if (before === after) return `${earlier} ${when}`;
  const later = after ?? "no value";
  return `${earlier} ${when}, ${age > OLD ? `${later} ${present}` : `now ${later}`}`;
}
