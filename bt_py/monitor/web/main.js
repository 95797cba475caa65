// Fetches the tree and its state, and ties the parts of the page together.

import { byId } from "./dom.js";
import { Graph } from "./graph.js";
import { link, pathOf, readFailure } from "./model.js";
import { showPanels } from "./panels.js";
import { Timeline } from "./timeline.js";

const POLL_MS = 120;
const RETRY_MS = 1000;

let about = null;
let nodes = [];
let state = null;
let selected = null;
let matches = [];

const graph = new Graph(byId("graph"), select);
const query = () => byId("search").value.trim().toLowerCase();

/** Returns the server's answer, or null once the page says that there is none. */
async function get(path, parameters = {}) {
  let reply = null;
  try {
    const url = `${path}?${new URLSearchParams(parameters)}`;
    reply = await (await fetch(url, { signal: AbortSignal.timeout(10000) })).json();
  } catch {
    byId("source").textContent = "Disconnected";
  }
  document.body.classList.toggle("offline", !reply);
  if (reply && about) byId("source").textContent = about.file ?? "Live";
  return reply;
}

async function loadTree() {
  const reply = await get("tree");
  if (!reply) return;
  about = reply;
  nodes = about.tree ? link(about.tree) : [];
  state = selected = null;
  document.body.dataset.mode = about.mode;
  document.title = about.tree ? `${about.tree.name} · bt_py` : "bt_py";
  byId("title").textContent = about.tree?.name ?? "";
  byId("message").textContent = about.tree ? (about.notes ?? []).join(" ") : "No tree is loaded.";
  graph.load(nodes);
  search();
}

function show(next) {
  state = next;
  graph.show(state);
  showPanels(nodes, state, selected, query());
}

function select(node) {
  selected = node;
  graph.select(node);
  if (state) show(state);
}

function jumpTo(node) {
  if (!node) return;
  graph.reveal(node);
  select(node);
}

function search() {
  matches = query() ? nodes.filter((node) => node.words.includes(query())) : [];
  graph.highlight(matches);
  byId("matches").textContent = query() ? `${matches.length} found` : "";
  if (state) show(state);
}

async function poll() {
  const reply = document.hidden ? undefined : await get("state");
  setTimeout(poll, await follow(reply));
}

async function follow(reply) {
  if (reply && reply.id !== about.id) await loadTree();
  if (reply && reply.id === about.id) show(reply.state);
  return reply === null ? RETRY_MS : POLL_MS;
}

async function seek(parameters, toFailure) {
  const reply = await get("state", parameters);
  if (reply) show(reply.state);
  if (reply && toFailure) jumpTo(nodes[readFailure(state.recent.at(-1)).cause - 1]);
  return reply;
}

byId("search").oninput = search;
byId("search").onkeydown = ({ key, shiftKey }) => {
  if (key !== "Enter" || !matches.length) return;
  const at = matches.indexOf(selected);
  const next = shiftKey ? (at > 0 ? at : matches.length) - 1 : (at + 1) % matches.length;
  jumpTo(matches[next]);
  byId("matches").textContent = `${next + 1} of ${matches.length}`;
};
byId("show-running").onclick = () => graph.showRunning();
byId("expand").onclick = () => graph.fold(() => false);
byId("collapse").onclick = () => graph.fold((node) => node.parent);
byId("fit").onclick = () => graph.fit();
document.querySelector("aside").onclick = ({ target }) => {
  const { uid, path } = target.closest(".row")?.dataset ?? {};
  jumpTo(path ? nodes.find((node) => pathOf(node) === path) : nodes[uid - 1]);
};
addEventListener("keydown", (event) => {
  if (event.target === byId("search") || event.ctrlKey || event.metaKey) return;
  if (event.key === "f") graph.fit();
  if (event.key === "Escape") select(null);
  if (event.key === "/") {
    event.preventDefault();
    byId("search").focus();
  }
});

await loadTree();
if (about?.mode === "live") poll();
else if (about?.mode === "replay") new Timeline(about.timeline, seek);
else if (about) seek({});
