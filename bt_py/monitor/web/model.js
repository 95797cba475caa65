// The tree's nodes, and what a state says about each.

const STATUS = ["halted", "running", "success", "failure", "skipped"];
const AFTERGLOW = 1; // seconds for which any result is shown at full strength

/** Links up a description's nodes. The node with a given uid is at that index, less one. */
export function link(tree) {
  const nodes = [];
  const namesakes = new Map();
  for (const described of tree.nodes) {
    const parent = nodes[described.parent - 1];
    const type = (described.kind === "SubTree" && described.attributes.ID) || described.id;
    const ports = Object.entries(described.attributes).filter(([name]) => name !== "ID");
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
      declared: Object.hasOwn(tree.ports, described.id) ? tree.ports[described.id] : {},
      words: [described.name, type, ...ports.flat()].join("\n").toLowerCase(),
    };
    const twins = `${described.parent}/${node.title}`;
    const count = namesakes.set(twins, (namesakes.get(twins) ?? 0) + 1).get(twins);
    node.step = count === 1 ? node.title : `${node.title}[${count}]`;
    parent?.children.push(node);
    nodes.push(node);
  }
  for (const node of [...nodes].reverse()) if (node.parent) node.parent.size += node.size;
  return nodes;
}

export const ancestors = (node) => (node.parent ? [...ancestors(node.parent), node.parent] : []);

/** Returns a node's path as messages have it: the second of two namesakes is `Dock[2]`. */
export const pathOf = (node) => [...ancestors(node), node].map((each) => each.step).join("/");

export function statusOf(node, state) {
  return state.since[node.uid - 1] === null ? "idle" : STATUS[state.status[node.uid - 1]];
}

/** Like `statusOf`, but "blind" for a failure that is only a lack of data. */
export function lookOf(node, state) {
  const status = statusOf(node, state);
  return status === "failure" && failureOf(node, state)?.noData ? "blind" : status;
}

/** Whether a node's status is recent, or still counts because its parent has run ever since. */
export function isCurrent(node, state) {
  const since = state.since[node.uid - 1];
  if (statusOf(node, state) === "running" || state.tick_time - since < AFTERGLOW) return true;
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
