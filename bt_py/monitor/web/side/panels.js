// The status line and the side panels.

import { breakable, byId, duration, html, patch, spell } from "../dom.js";
import { OLD } from "../health.js";
import { failureOf, readFailure, statusOf } from "../model.js";
import { details } from "./details.js";
import { ago, aside, failureRow, faultRow, findingRow, line, pair, pill, row } from "./rows.js";

const MAX_KEYS = 300;
const LOOKS = { halt: "halted", failure: "failure", "no data": "blind", error: "error" };
const HINT = "Click a node for its ports, or press ↓.";

const PANELS = [
  ["node", "Node", (view) => (view.selected ? details(view.selected, view) : [aside(HINT)])],
  ["error", "Error", errorRows],
  ["findings", "Check", ({ about }) => (about.tree?.findings ?? []).map(findingRow)],
  ["mission", "Mission", missionRows],
  ["rules", "Rules", ({ state }) => (state.facts.rules ?? []).map((it) => ruleRow(it, state))],
  ["goals", "Goals", goalRows],
  ["feeds", "Feeds", (view) => entries(view.state.feeds).map((feed) => feedRow(feed, view))],
  ["failures", "Failures", (view) => (view.incidents ? incidentRows(view) : recentRows(view))],
  ["log", "Log", ({ log }) => log.map(logRow)],
  ["boards", "Blackboard", boardRows],
];

/** `view` has `about`, `nodes`, `state`, `incidents`, `log`, `selected`, the time `now` and a `query`. */
export function showPanels(view) {
  showStatus(view);
  for (const [id, title, makeRows] of PANELS) {
    const rows = view.state && view.about ? makeRows(view) : [];
    byId(id).hidden = !rows.length;
    patch(byId(id), [html("h2", "", title), ...rows]);
  }
}

const entries = (table) =>
  Object.entries(table).sort(([a], [b]) => a.localeCompare(b, undefined, { numeric: true }));
const nodeAt = (path, nodes) => nodes.find((node) => node.path === path);

function isNewerThanFacts(node, state) {
  const [since, told] = [state.since[node.uid - 1] ?? NaN, state.wall?.[0]];
  return since > told || (since === told && state.has_moved_on);
}

function showStatus({ nodes, state }) {
  const { status, tick_rate: wanted, measured_rate: measured, overruns } = state?.facts ?? {};
  const root = nodes.length && state && state.tick_time !== null ? statusOf(nodes[0], state) : "";
  const hasRaised = Object.values(state?.raised ?? {}).some(([time]) => time >= state.tick_time);
  const hasJustRaised = Object.values(state?.raised ?? {}).some(([time]) => time === state.t);
  const isError = hasJustRaised || (hasRaised && (root === "halted" || root === "error"));
  const said = String((root && isNewerThanFacts(nodes[0], state) ? root : status) ?? root);
  const shown = state?.stuck ? "stuck" : isError ? "error" : said.toLowerCase();
  Object.assign(byId("status"), { hidden: !shown, className: `pill ${shown}`, textContent: shown });
  const rate = [
    typeof measured === "number" && `${measured.toFixed(1)} Hz`,
    wanted && `${typeof measured === "number" ? "of " : ""}${wanted} Hz`,
    overruns !== undefined && `· ${overruns} overrun${overruns === 1 ? "" : "s"}`,
  ];
  byId("rate").textContent = state?.stuck ? "" : rate.filter(Boolean).join(" ");
}

/** Lists what nodes have raised, and the program's own error if it is none of those. */
function errorRows(view) {
  const { nodes, state } = view;
  const raised = Object.entries(state.raised);
  const rows = raised.map(([uid, [time, message]]) =>
    faultRow("error", { uid }, nodes[uid - 1].step, ago(time, view), message),
  );
  const { error, error_node: path } = state.facts;
  if (error && !raised.some(([, [, message]]) => String(error).includes(message))) {
    rows.push(row("fault error", { uid: nodeAt(path, nodes)?.uid }, html("p", "", error)));
  }
  return rows;
}

function missionRows({ state: { facts } }) {
  const { mission, queue = [], queued = 0, unsuccessful = [], waits_for_operator: why } = facts;
  const title = ({ name, state, id = "" }) =>
    line(html("b", "", ...breakable(name)), state && pill(state), aside(id.slice(0, 8)));
  const fields = Object.entries(mission?.goal ?? {}).map(([key, it]) => pair(key, spell(it)));
  const inQueue = ({ name, goal }) => html("code", "", `${name} ${spell(goal)}`);
  const withReason = (it) => row("fault failure", {}, title(it), html("p", "", it.message));
  return [
    mission?.name && row("", {}, title(mission), ...fields),
    why && row("fault warning", {}, html("p", "", `No mission starts, since ${why}`)),
    queued && html("details", "", html("summary", "", `${queued} queued`), ...queue.map(inQueue)),
    unsuccessful.length && html("h2", "inner", "Did not succeed"),
    unsuccessful.length && html("div", "list", ...unsuccessful.map(withReason)),
  ].filter(Boolean);
}

/** A proof rests on assumptions, so what the run has shown comes before it. */
function ruleRow({ name, text, verdict }, { broken }) {
  const uid = Object.hasOwn(broken, name) ? broken[name] : undefined;
  const title = line(html("b", "", name), uid ? pill("broken") : verdict && pill(verdict));
  return row("", { uid }, title, html("code", "", text));
}

function goalRows({ nodes, state, now }) {
  const lapse = now - (state.wall?.[0] ?? now);
  return (state.facts.goals ?? [])
    .filter((goal) => goal.action)
    .map((goal) => {
      const age = aside(duration((goal.age ?? 0) + lapse));
      const node = nodeAt(goal.node, nodes);
      const said = goal.state?.toLowerCase() ?? "";
      const status = node && isNewerThanFacts(node, state) ? pill("", `was ${said}`) : pill(said);
      const title = line(html("b", "", ...breakable(goal.action)), status, age);
      const owner = [node?.step ?? goal.node?.trim(), goal.id].filter(Boolean).join(" · ");
      return row("", { uid: node?.uid }, title, html("p", "path", owner));
    });
}

/** A feed as a tick has read it or, if none has lately, as the monitors have sampled it. */
function feedRow([key, feed], { state, now }) {
  const [silent, isEvents] = [typeof feed.age !== "number", "waiting" in feed];
  const used = silent ? 1 : feed.max_age ? feed.age / feed.max_age : 0;
  const stale = feed.problem || (!isEvents && (silent || used > 1));
  const limit = feed.max_age ? ` / ${duration(feed.max_age)}` : "";
  const lapse = now - (state.feed_times[key] ?? state.wall?.[0] ?? now);
  const age = isEvents ? `${feed.waiting} waiting` : silent ? "no data" : duration(feed.age) + limit;
  const remark = stale ? " (if_stale)" : isEvents ? ` (taken ${duration(feed.age + lapse)} ago)` : "";
  const meter = html("progress");
  meter.value = Math.min(1, Math.max(0.02, used));
  const source = `${feed.read ? "read by a tick" : "sampled"} ${duration(lapse)} ago`;
  return html(
    "div",
    `row feed ${lapse > OLD ? "old" : stale ? "blind" : "success"}`,
    line(
      html("b", "", ...breakable(key)),
      aside(lapse > OLD ? `as of ${duration(lapse)} ago` : age),
      lapse <= OLD && !isEvents && meter,
    ),
    feed.problem && html("code", "", feed.problem),
    "value" in feed && html("code", "", spell(feed.value) + remark),
    line(html("span", "path", ...breakable(feed.topic)), aside(source)),
  );
}

/** Lists the nodes that failed lately, with their latest reasons. Those alike share a row. */
function recentRows(view) {
  const byReason = new Map();
  for (const first of view.state.recent.map(readFailure).reverse()) {
    const last = failureOf(view.nodes[first.cause - 1], view.state);
    const failure = last?.cause === first.cause ? last : first;
    if (byReason.has(failure.reason)) byReason.get(failure.reason).count += 1;
    else byReason.set(failure.reason, { ...failure, count: 1 });
  }
  const rows = [...byReason.values()].map((failure) => failureRow(failure, view));
  return rows.length ? [html("div", "list", ...rows)] : [];
}

/** A line of the log. In a recording it leads to its step, and may be still to come. */
function logRow({ time, level, text, step, later }) {
  const look = `entry ${level >= 40 ? "error" : level >= 30 ? "warning" : ""}`;
  const parts = [html("span", "aside", time.toFixed(2)), html("span", "", text)];
  return row(later ? `${look} later` : look, { step }, ...parts);
}

/** Lists a part of all the failures in a recording, with buttons for the other parts. */
function incidentRows({ nodes, incidents: { rows, count, chosen } }) {
  if (!count) return [];
  const [first, next] = [rows[0].number, rows.at(-1).number + 1];
  const button = (text, from) => {
    const element = html("button", "", text);
    element.dataset.first = from;
    return element;
  };
  const list = rows.map(({ number, time, uid, reason, kind }) => {
    const look = `${LOOKS[kind]}${number === chosen ? " chosen" : ""}`;
    const when = `at ${time.toFixed(3)} s`;
    return faultRow(look, { incident: number }, nodes[uid - 1].step, when, reason);
  });
  const pages = line(
    first > 0 && button("Earlier", first - 1),
    next < count && button("Later", next),
    aside(`${first + 1} to ${next} of ${count}`),
  );
  return [html("div", "list", ...list), ...(rows.length < count ? [pages] : [])];
}

function boardRows({ nodes, state, query }) {
  const rows = [];
  let left = MAX_KEYS;
  for (const [number, board] of Object.entries(state.boards)) {
    const all = Object.entries(board);
    const keys = all.length > left ? all.filter(([key]) => key.toLowerCase().includes(query)) : all;
    if (keys.length && left > 0) {
      if (number > 0) rows.push(html("h2", "inner", `SubTree ${nodes[number - 1].step}`));
      const shown = entries(Object.fromEntries(keys.slice(0, left)));
      for (const [key, [, value]] of shown) {
        const isMutated = state.mutated.includes(`${number}/${key}`);
        rows.push(pair(key, spell(value), isMutated && html("span", "note", " (changed in place)")));
      }
    }
    left -= keys.length;
  }
  if (left < 0) rows.push(aside(`${-left} more keys; search to narrow them down`));
  return rows;
}
