// The tree's nodes, and what a state says about each.

import { spell } from "./dom.js";

const STATUS = ["halted", "running", "success", "failure", "skipped"];
const NO_PORTS = new Set(["ID", "_description"]);
const AFTERGLOW = 1; // seconds for which any result is shown at full strength

const own = (table, key) => (table && Object.hasOwn(table, key) ? table[key] : undefined);

/**
 * Links up a description's nodes. The node with a given uid is at that index, less one.
 * `step` and `path` name a node as messages do: the second of two namesakes is `Dock[2]`.
 */
export function link(tree) {
  const nodes = [];
  const namesakes = new Map();
  for (const described of tree.nodes) {
    const parent = nodes[described.parent - 1];
    const type = (described.kind === "SubTree" && described.attributes.ID) || described.id;
    const ports = Object.entries(described.attributes).filter(([name]) => !NO_PORTS.has(name));
    const declared = own(tree.ports, described.id) ?? {};
    const modelled = own(tree.ports, type) ?? {}; // a SubTree's are under the tree that it calls
    const defaults = Object.entries(described.defaults ?? {});
    for (const [name, port] of Object.entries(modelled)) {
      const isSet = own(described.attributes, name) || own(described.defaults, name);
      if (port.default && !isSet) defaults.push([name, port.default]);
    }
    const node = {
      ...described,
      uid: nodes.length + 1,
      parent,
      children: [],
      depth: parent ? parent.depth + 1 : 0,
      size: 1,
      type,
      title: described.name || type,
      ports,
      defaults,
      keys: new Map(Object.entries(described.keys ?? {})),
      reads: new Map(Object.entries(described.reads ?? {})),
      declared: { ...declared, ...modelled },
      about: own(tree.about, type) || own(tree.about, described.id),
      findings: [],
      words: [described.name, type, ...Object.entries(described.attributes).flat(), ...defaults.flat()].join("\n"),
    };
    const twins = `${described.parent}/${node.title}`;
    const count = namesakes.set(twins, (namesakes.get(twins) ?? 0) + 1).get(twins);
    node.step ??= count === 1 ? node.title : `${node.title}[${count}]`;
    node.path = parent ? `${parent.path}/${node.step}` : node.step;
    parent?.children.push(node);
    nodes.push(node);
  }
  for (const node of [...nodes].reverse()) if (node.parent) node.parent.size += node.size;
  for (const finding of tree.findings ?? []) {
    for (const uid of finding.uids) nodes[uid - 1].findings.push(finding);
  }
  return nodes;
}

export const ancestors = (node) => (node.parent ? [...ancestors(node.parent), node.parent] : []);

/** Returns the last error of a node's own, with its `time` if that is known. */
export function errorOf(node, state) {
  const [time, message] = state.raised[node.uid] ?? [];
  if (message !== undefined) return { time, message };
  const { error, error_node: path } = state.facts;
  return error && path === node.path ? { message: String(error) } : null;
}

export function statusOf(node, state) {
  const since = state.since[node.uid - 1];
  const error = errorOf(node, state);
  if (state.stuck === node.uid) return "stuck";
  // The node that breaks a rule is halted a moment later.
  const isHaltedForIt = state.status[node.uid - 1] === 0 && since - error?.time < AFTERGLOW;
  if (error && (isHaltedForIt || !(error.time < since))) return "error";
  if (state.paused.includes(node.uid)) return "paused";
  // A tick that is cut short leaves no transition for the nodes that it was inside.
  const holds = (uid) => node.uid < uid && uid < node.uid + node.size;
  const last = since === null ? "idle" : STATUS[state.status[node.uid - 1]];
  if (last === "running" || holds(state.stuck)) return "running";
  for (const uid in state.raised) {
    if (holds(uid) && state.raised[uid][0] > (since ?? -1)) return "halted";
  }
  return last;
}

/** Like `statusOf`, but "blind" for a failure that is only a lack of data. */
export function lookOf(node, state) {
  const status = statusOf(node, state);
  return status === "failure" && failureOf(node, state)?.noData ? "blind" : status;
}

/** Whether a node's status is recent, or still counts because its parent has run ever since. */
export function isCurrent(node, state) {
  const since = state.since[node.uid - 1];
  if (["running", "paused", "stuck", "error"].includes(statusOf(node, state))) return true;
  if (state.tick_time - since < AFTERGLOW) return true;
  const parent = node.parent;
  return (
    parent !== undefined &&
    !parent.id.startsWith("Reactive") &&
    statusOf(parent, state) === "running" &&
    state.since[parent.uid - 1] <= since
  );
}

export const readFailure = ([time, cause, reason, noData]) => ({ time, cause, reason, noData });

export function failureOf(node, state) {
  const failed = state.failed[node.uid - 1];
  return failed && readFailure(failed);
}

/**
 * Returns what a key holds `now`, and what it held `then`, when the node read it.
 * Each is `[value]`, or `[]` for no value. `then` is undefined if that is not known.
 * For a feed, `readAt` and `knownAt` are the times of the two, and `formerTopic` is where
 * the first came from, if another topic has been chosen since.
 */
export function valuesOf(node, [board, key], state) {
  const held = state.read[node.uid]?.[`${board}/${key}`];
  const feed = board === 0 ? own(state.feeds, key) : undefined;
  if (feed) {
    const [readAt, reading] = own(state.readings[node.uid], key) ?? [];
    const then = reading ? valueIn(reading) : held?.length ? held : undefined;
    const formerTopic = reading?.topic === feed.topic ? undefined : reading?.topic;
    return { now: valueIn(feed), then, readAt, knownAt: own(state.feed_times, key), formerTopic };
  }
  const now = own(state.boards[board], key)?.slice(1) ?? [];
  const since = state.since[node.uid - 1];
  const isKnown =
    since !== null &&
    since >= (state.followed_since ?? Infinity) &&
    !["error", "stuck"].includes(statusOf(node, state)) &&
    !state.mutated.includes(`${board}/${key}`) &&
    [...node.reads.values()].some((each) => each[0] === board && each[1] === key);
  return { now, then: isKnown ? (held ?? now) : undefined };
}

const valueIn = (reading) => ("value" in reading ? [reading.value] : []);

/** Returns the keys that a node reads, by name: those it declares, and any feed that it has read. */
export function keysRead(node, state) {
  const declared = new Set([...node.reads.values()].map(String));
  const feeds = Object.keys(state.readings[node.uid] ?? {}).map((key) => [key, [0, key]]);
  return [...node.reads, ...feeds.filter(([, key]) => !declared.has(String(key)))];
}

/** Returns what a search looks through: names, ports, defaults and the values behind them. */
export function wordsOf(node, state) {
  const keys = state ? [...node.keys.values(), ...keysRead(node, state).map(([, key]) => key)] : [];
  const values = keys.map((key) => valuesOf(node, key, state));
  const spelled = values.flatMap(({ now, then = [] }) => [...now, ...then]).map(spell);
  return [node.words, ...spelled].join("\n").toLowerCase();
}

/** Whether a value has been shortened, so that a search cannot see all of it. */
export const isCutShort = (state) => JSON.stringify(state?.boards ?? {}).includes("…");

/** Returns the text that stands beside a node: why it failed, or what is wrong with it. */
export function remarkOn(node, state) {
  const status = state ? statusOf(node, state) : "idle";
  if (status === "stuck") return "its code has not returned";
  if (status === "paused") return "goes on from here";
  if (status === "error") return errorOf(node, state).message;
  const failure = status !== "idle" && failureOf(node, state);
  if (status === "failure") return String(failure?.reason ?? "");
  const wasRetried = failure && failure.time === state.since[node.uid - 1];
  if (wasRetried && state.tick_time - failure.time < AFTERGLOW) {
    return `tried again after: ${failure.reason}`;
  }
  return node.findings[0]?.message.replace(/^.*?: /, "") ?? (node.unknown ? "unknown node" : "");
}
