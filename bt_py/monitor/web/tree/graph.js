// The tree, drawn from left to right: a node's children run from top to bottom.

import { svg } from "../dom.js";
import { ancestors, isCurrent, lookOf, remarkOn, statusOf } from "../model.js";
import { Camera, READABLE } from "./camera.js";
import { HEIGHT, makeCard, showReason, widthOf } from "./card.js";

const ROW = HEIGHT + 10;
const GAP = 40;
const FIRST_ROWS = 40; // a tree with more leaves than this starts out partly folded
const NOTE_ROOM = 240; // kept free to the right of a leaf, for its failure's reason

export class Graph {
  #nodes = [];
  #boxes = new Map(); // what is drawn for each node that has been visible
  #shown = [];
  #folded = new Set();
  #hidden = new Set(); // left out so that the running branches fit, although the parent is open
  #found = new Set();
  #selected = null;
  #state = null;
  #size = [1, 1];
  #before = [null, new Set()]; // the last tree's root and folded nodes, by their paths

  constructor(surface, onSelect) {
    this.scene = surface.appendChild(svg("g", {}));
    [this.edges, this.runningEdges, this.cards] = [0, 1, 2].map(() => svg("g", {}));
    this.scene.append(this.edges, this.runningEdges, this.cards);
    this.camera = new Camera(surface, this.scene, () => this.#paint());
    surface.addEventListener("click", ({ target }) => {
      if (this.camera.dragged) return;
      const node = this.#nodes[target.closest("[data-uid]")?.dataset.uid - 1];
      if (target.closest(".fold")) this.#toggle(node);
      else onSelect(node ?? null);
    });
    new ResizeObserver(() => (this.camera.moved ? this.#paint() : this.fit(READABLE))).observe(
      surface,
    );
  }

  /** After an edit of the file, the view and the folds stay as the user has them. */
  load(nodes, isEdit) {
    if (this.#nodes.length) this.#before = [this.#nodes[0].path, new Set([...this.#folded].map((it) => it.path))];
    const [root, folded] = this.#before;
    this.#nodes = nodes;
    this.#boxes.clear();
    this.#state = this.#selected = null;
    this.#found = new Set();
    if (isEdit && (!nodes.length || (nodes[0].path === root && this.camera.moved))) {
      this.#hidden = new Set();
      this.#folded = new Set(nodes.filter((node) => node.children.length && folded.has(node.path)));
      return this.#arrange();
    }
    let depth = 1;
    const rows = (limit) =>
      nodes.filter((n) => n.depth === limit || (n.depth < limit && !n.children.length)).length;
    while (nodes.some((node) => node.depth > depth) && rows(depth + 1) <= FIRST_ROWS) depth += 1;
    this.fold((node) => node.depth >= depth);
  }

  /** Folds just the nodes that pass `test`, and leaves out those that pass `hide`. */
  fold(test, hide = () => false) {
    this.#hidden = new Set(this.#nodes.filter(hide));
    this.#folded = new Set(this.#nodes.filter((node) => node.children.length && test(node)));
    this.#arrange();
    this.fit(READABLE);
  }

  /** Opens just the running branches. If their ends are too far apart to read, hides the rest. */
  showRunning() {
    const running = (node) => ["running", "paused", "stuck"].includes(statusOf(node, this.#state));
    if (!this.#state) return;
    const ends = this.#nodes.filter((node) => running(node) && !node.children.some(running));
    const resting = (node) => node.parent && !running(node);
    this.fold(resting);
    if (this.#bringIntoView(ends.filter((node) => this.#shown.includes(node)))) return;
    this.fold(resting, (node) => resting(node) && node.parent.children.some(running));
    this.#bringIntoView(ends.filter((node) => this.#shown.includes(node)));
  }

  fit(least) {
    this.camera.fit(...this.#size, least, this.#boxes.get(this.#nodes[0])?.y);
  }

  reveal(node) {
    const unfolded = ancestors(node).filter((each) => this.#folded.delete(each));
    const unhidden = [...ancestors(node), node].filter((each) => this.#hidden.delete(each));
    if (unfolded.length || unhidden.length) this.#arrange();
    this.#bringIntoView([node]);
  }

  /** Returns the visible node after the selected one, or with -1 the one before. */
  neighbour(direction) {
    return this.#shown[Math.max(0, this.#shown.indexOf(this.#selected) + direction)];
  }

  toggleSelected() {
    if (this.#selected?.children.length) this.#toggle(this.#selected);
  }

  show(state, selected, found) {
    [this.#state, this.#selected, this.#found] = [state, selected, new Set(found)];
    this.scene.classList.toggle("searching", found.length > 0);
    this.#paint();
  }

  /** Returns whether all of them fit. */
  #bringIntoView(nodes) {
    if (!nodes.length) return true;
    const boxes = nodes.map((node) => this.#boxes.get(node));
    return this.camera.reveal({
      left: Math.min(...boxes.map((box) => box.x)),
      right: Math.max(...boxes.map((box) => box.x + box.width + NOTE_ROOM)),
      top: Math.min(...boxes.map((box) => box.y)) - ROW / 2,
      bottom: Math.max(...boxes.map((box) => box.y)) + ROW / 2,
    });
  }

  #toggle(node) {
    const box = this.#boxes.get(node);
    const before = box.y;
    const unhidden = node.children.filter((child) => this.#hidden.delete(child));
    if (!this.#folded.delete(node) && !unhidden.length) this.#folded.add(node);
    this.#arrange();
    this.camera.pan(0, (before - box.y) * this.camera.scale);
  }

  #arrange() {
    this.#shown = [];
    this.#size = [1, 0];
    if (this.#nodes.length) this.#place(this.#nodes[0], 0);
    for (const layer of this.scene.children) layer.replaceChildren();
    for (const node of this.#shown) {
      const box = this.#boxes.get(node);
      box.look = null;
      if (node.parent) box.edge.setAttribute("d", curve(this.#boxes.get(node.parent), box));
    }
    this.#paint();
  }

  /** Gives each visible leaf a row of its own, and puts a parent midway between its children. */
  #place(node, x) {
    if (!this.#boxes.has(node)) {
      this.#boxes.set(node, { width: widthOf(node), edge: svg("path", {}) });
    }
    const box = this.#boxes.get(node);
    this.#shown.push(node);
    box.x = x;
    const children = node.children.filter((child) => !this.#hidden.has(child));
    box.isThinned = children.length < node.children.length;
    if (children.length && !this.#folded.has(node)) {
      const rows = children.map((child) => this.#place(child, x + box.width + GAP));
      box.y = (rows[0] + rows.at(-1)) / 2;
    } else {
      const [width, height] = this.#size;
      box.y = height + ROW / 2;
      this.#size = [Math.max(width, x + box.width + NOTE_ROOM), height + ROW];
    }
    return box.y;
  }

  /** Colours the nodes. Only the cards in the window are in the document, which keeps it quick. */
  #paint() {
    const state = this.#state;
    const { right, top, bottom } = this.camera.edges();
    for (const node of this.#shown) {
      const box = this.#boxes.get(node);
      const status = state ? lookOf(node, state) : "idle";
      const past = status !== "idle" && !isCurrent(node, state);
      const look = [
        status,
        past && "past",
        node.unknown && "unknown",
        ...node.findings.map((finding) => `has-${finding.severity}`),
        this.#folded.has(node) && "folded",
        box.isThinned && "thinned",
        this.#found.has(node) && "found",
        node === this.#selected && "selected",
      ]
        .filter(Boolean)
        .join(" ");
      if (look !== box.look) {
        box.element?.setAttribute("class", `node ${look}`);
        box.edge.setAttribute("class", `edge ${look}`);
        (status === "running" ? this.runningEdges : this.edges).append(box.edge);
        box.look = look;
      }
      if (box.y < top - ROW || box.y > bottom + ROW) {
        box.element?.remove();
        continue;
      }
      if (!box.element?.isConnected) this.#putCard(node, box);
      const reason = node.children.length ? "" : remarkOn(node, state);
      const free = Math.min(NOTE_ROOM, right - box.x - box.width) - 16;
      const room = reason && Math.floor(free / 8) * 8;
      if (reason !== box.said || room !== box.room) showReason(box, reason, room);
      Object.assign(box, { said: reason, room });
    }
  }

  /** Adds a card to the document. It is made when it first comes into the window. */
  #putCard(node, box) {
    if (!box.element) Object.assign(box, makeCard(node, box.width));
    box.element.setAttribute("class", `node ${box.look}`);
    box.element.setAttribute("transform", `translate(${box.x} ${box.y})`);
    this.cards.append(box.element);
  }
}

function curve(parent, child) {
  const [start, middle] = [parent.x + parent.width, child.x - GAP / 2 + 3];
  const side = Math.sign(child.y - parent.y);
  const bend = Math.min(8, Math.abs(child.y - parent.y) / 2);
  return `M${start} ${parent.y} H${middle - bend} q${bend} 0 ${bend} ${side * bend}
    V${child.y - side * bend} q0 ${side * bend} ${bend} ${side * bend} H${child.x}`;
}
