// The status line and the side panels.

import { byId, duration, html, patch, spell } from "./dom.js";
import { ancestors, failureOf, lookOf, readFailure, statusOf } from "./model.js";

const MAX_KEYS = 300;

export function showPanels(nodes, state, selected, query) {
  showStatus(nodes, state);
  fill("error", "Error", state.facts.error ? [html("p", "fault error", state.facts.error)] : []);
  fill(
    "node",
    "Node",
    selected ? details(selected, nodes, state) : [aside("Click a node for its ports.")],
  );
  fill("mission", "Mission", missionRows(state.facts.mission));
  fill("goals", "Goals", (state.facts.goals ?? []).filter((goal) => goal.action).map(goalRow));
  fill("feeds", "Feeds", Object.entries(state.feeds).sort(byKey).map(feedRow));
  const failures = state.recent.map(readFailure).reverse().slice(0, 5);
  fill(
    "failures",
    "Latest failures",
    failures.map((each) => failureRow(each, nodes, state)),
  );
  fill("boards", "Blackboard", boardRows(nodes, state, query));
}

function fill(id, title, rows) {
  byId(id).hidden = !rows.length;
  patch(byId(id), [html("h2", "", title), ...rows]);
}

const byKey = ([a], [b]) => a.localeCompare(b, undefined, { numeric: true });
const line = (...parts) => html("div", "line", ...parts);
const aside = (text) => html("span", "aside", text);
const pair = (key, ...value) =>
  html("div", "pair", html("span", "key", key), html("code", "", ...value));

function missionRows(mission) {
  if (!mission) return [];
  const fields = Object.entries(mission.goal ?? {}).map(([key, value]) => pair(key, spell(value)));
  return [line(String(mission.name)), ...fields];
}

function showStatus(nodes, state) {
  const { status, tick_rate: wanted, measured_rate: measured, overruns } = state.facts;
  const ticked = nodes.length && state.tick_time !== null;
  const shown = String(status ?? (ticked ? statusOf(nodes[0], state) : "")).toLowerCase();
  Object.assign(byId("status"), { hidden: !shown, className: `pill ${shown}`, textContent: shown });
  const rate = [
    typeof measured === "number" && `${measured.toFixed(1)} Hz`,
    wanted && `${typeof measured === "number" ? "of " : ""}${wanted} Hz`,
    overruns !== undefined && `· ${overruns} overrun${overruns === 1 ? "" : "s"}`,
  ];
  byId("rate").textContent = rate.filter(Boolean).join(" ");
}

function details(node, nodes, state) {
  const status = html("span", `pill ${lookOf(node, state)}`, statusOf(node, state));
  const since = state.since[node.uid - 1];
  const lapse = duration(state.t - since);
  const when = statusOf(node, state) === "running" ? `for ${lapse}` : `${lapse} ago`;
  const place = node.line ? ` · ${String(node.file).split("/").at(-1)}:${node.line}` : "";
  const failure = failureOf(node, state);
  const defaults = Object.entries(node.defaults ?? {});
  return [
    line(html("h3", "", node.title), status, since !== null && aside(when)),
    html("p", "path", `${node.type}${place}`),
    html(
      "p",
      "path",
      ancestors(node)
        .map((each) => each.title)
        .join(" › "),
    ),
    ...node.ports.map((port) => portRow(node, port, state, "")),
    ...defaults.map((port) => portRow(node, port, state, " (default)")),
    ...(failure ? [html("h2", "inner", "Last failure"), failureRow(failure, nodes, state)] : []),
  ];
}

function portRow(node, [name, text], state, remark) {
  const [board, key] = node.keys?.[name] ?? [];
  const own = (table) => (table && Object.hasOwn(table, key) ? table[key] : undefined);
  const value =
    own(state.boards[board])?.[1] ?? (board === 0 ? own(state.feeds)?.value : undefined);
  const note =
    key === undefined ? remark : value === undefined ? " has no value" : ` = ${spell(value)}`;
  const row = pair(name, text, html("span", "note", note));
  const port = node.declared[name] ?? node.declared[name.split(".")[0]];
  if (port?.direction) row.title = `${port.direction}, ${port.type}. ${port.text}`;
  return row;
}

function goalRow(goal) {
  const state = String(goal.state ?? "").toLowerCase();
  const row = html(
    "div",
    "row",
    line(
      html("b", "", goal.action),
      html("span", `pill ${state}`, state),
      aside(duration(goal.age ?? 0)),
    ),
    html("p", "path", [goal.node?.split("/").at(-1), goal.id].filter(Boolean).join(" · ")),
  );
  if (goal.node) row.dataset.path = goal.node;
  return row;
}

function feedRow([key, feed]) {
  const silent = typeof feed.age !== "number";
  const used = silent ? 1 : feed.max_age ? feed.age / feed.max_age : 0;
  const stale = silent || used > 1 || feed.problem;
  const limit = feed.max_age ? ` / ${duration(feed.max_age)}` : "";
  const value = "value" in feed ? spell(feed.value) + (stale ? " (if_stale)" : "") : feed.problem;
  const meter = html("progress");
  meter.value = Math.min(1, Math.max(0.02, used));
  return html(
    "div",
    `row feed ${stale ? "blind" : "success"}`,
    line(
      html("b", "", key),
      html("span", "path", feed.topic),
      aside(silent ? "no data" : duration(feed.age) + limit),
      meter,
    ),
    html("code", "", value),
  );
}

function failureRow({ time, cause, reason, noData }, nodes, state) {
  const last = failureOf(nodes[cause - 1], state)?.time ?? time;
  const row = html(
    "div",
    `row fault ${noData ? "blind" : "failure"}`,
    line(
      html("b", "", nodes[cause - 1].title),
      aside(last === state.tick_time ? "last tick" : `${duration(state.t - last)} ago`),
    ),
    html("p", "", reason),
  );
  row.dataset.uid = cause;
  return row;
}

function boardRows(nodes, state, query) {
  const rows = [];
  let left = MAX_KEYS;
  for (const [number, board] of Object.entries(state.boards)) {
    const all = Object.entries(board);
    const keys = all.length > left ? all.filter(([key]) => key.toLowerCase().includes(query)) : all;
    if (keys.length && left > 0) {
      if (number > 0) rows.push(html("h2", "inner", `SubTree ${nodes[number - 1].title}`));
      rows.push(
        ...keys
          .slice(0, left)
          .sort(byKey)
          .map(([key, [, value]]) => pair(key, spell(value))),
      );
    }
    left -= keys.length;
  }
  if (left < 0) rows.push(aside(`${-left} more keys; search to narrow them down`));
  return rows;
}
