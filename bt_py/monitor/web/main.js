// Fetches the tree and its state, and ties the parts of the page together.

import { readAddress, writeAddress } from "./address.js";
import { byId } from "./dom.js";
import { Health } from "./health.js";
import { listenToKeys } from "./keys.js";
import { isCutShort, link, wordsOf } from "./model.js";
import { showRuns } from "./runs.js";
import { showPanels } from "./side/panels.js";
import { Timeline } from "./timeline.js";
import { Graph } from "./tree/graph.js";

const LIVE_MS = 120;
const EDITING_MS = 250; // while the page follows a tree file
const SLOW_MS = 1000;
const LOAD_PATIENCE = 600; // seconds; a large recording takes a while to open

/** What is shown. `about` is the server's description of it, and is null until that is drawn. */
const view = { about: null, nodes: [], state: null, incidents: null, log: [], selected: null };
const health = new Health();
const graph = new Graph(byId("graph"), select);
let timeline = null;
let controls = null; // a rehearsal's
let matches = [];
let loads = 0;

const isLive = () => view.about?.mode === "live";
const isFile = () => ["drawing", "rehearsal"].includes(view.about?.mode);
const runQuery = () => (view.about?.mode === "replay" ? { run: view.about.file } : {});

/** Shows what the address names. With `replaced`, the server has something new in its place. */
async function load(replaced = false) {
  const [ticket, address] = [++loads, readAddress()];
  const about = await health.ask("tree", { run: address.run ?? "" }, LOAD_PATIENCE);
  if (about?.mode === "rehearsal") {
    const { Controls } = await import("./rehearsal/controls.js");
    controls ??= new Controls({ view, health, draw, load, jumpTo, reveal: (it) => graph.reveal(it) });
  }
  if (!about || ticket !== loads) return;
  const isOtherRun = about.mode === "replay" && address.run && address.run !== about.file;
  const isSame = !isOtherRun && (!replaced || about.started === view.about?.started);
  const notes = [...(about.notes ?? [])];
  if (isOtherRun && !replaced) notes.push(`The address names another run: ${address.run}.`);
  if (about.mode === "live" && !about.tree) notes.push("No tree is loaded.");

  const isEdit = replaced && isFile();
  timeline?.close();
  timeline = null;
  health.date(null);
  Object.assign(view, { about: null, state: about.state, incidents: null, log: about.log ?? [], selected: null });
  view.nodes = about.tree ? link(about.tree) : [];
  document.body.dataset.mode = about.mode;
  byId("title").textContent = about.tree?.name ?? (about.runs ? "Runs" : "");
  document.title = [byId("title").textContent, "bt_py"].filter(Boolean).join(" · ");
  byId("message").textContent = notes.join(" ");
  byId("all-runs").hidden = !about.in_folder;
  if (about.runs) showRuns(about.runs);
  if (about.timeline) timeline = new Timeline(about.timeline, seek);
  graph.load(view.nodes, isEdit);
  view.about = about;
  const node = isSame && view.nodes.find((each) => each.path === address.node);
  timeline?.open(isSame ? address : {}, node);
  jumpTo(node);
  draw();
}

/** Draws everything. If that fails, the page says so until it next succeeds. */
function draw() {
  try {
    const query = byId("search").value.trim().toLowerCase();
    const now = timeline?.time ?? (view.state?.t ?? 0) + health.lag;
    matches = query ? view.nodes.filter((node) => wordsOf(node, view.state).includes(query)) : [];
    const place = matches.indexOf(view.selected) + 1;
    const count = place ? `${place} of ${matches.length}` : `${matches.length} found`;
    const caveat = query && isCutShort(view.state) ? "; long values are searched in part" : "";
    byId("matches").textContent = query ? count + caveat : "";
    graph.show(view.state, view.selected, matches);
    showPanels({ ...view, now, query });
    controls?.draw();
    if (view.about) health.error = null;
  } catch (error) {
    health.error = error;
  }
  showHealth();
}

function showHealth() {
  const source = isLive() ? "Live" : (view.about?.file ?? "");
  health.show(source, view.nodes[view.state?.stuck - 1], view.state?.facts.clock_stopped);
}

function keepAddress() {
  if (!view.about || view.about.mode === "list" || timeline?.moving) return;
  writeAddress({ ...runQuery(), ...timeline?.moment, node: view.selected?.path });
}

function select(node) {
  if (node !== view.selected) byId("node").scrollTop = 0;
  view.selected = node;
  draw();
  keepAddress();
}

function jumpTo(node) {
  if (!node) return;
  graph.reveal(node);
  select(node);
}

/** Fetches a state of the recording. `arrive` hears of it just before it is drawn. */
async function seek(query, arrive) {
  const { about } = view;
  const reply = await health.ask("state", { ...runQuery(), ...query });
  if (!reply || reply.id !== about?.id || about !== view.about) return false;
  Object.assign(view, { state: reply.state, incidents: reply.incidents, log: reply.log ?? [] });
  arrive(reply);
  const { rows, chosen } = reply.incidents;
  const incident = !("first" in query || "again" in query) && rows.find((row) => row.number === chosen);
  if (incident) jumpTo(view.nodes[incident.uid - 1]);
  else select(view.selected);
  if (incident) byId("failures").querySelector(".chosen")?.scrollIntoView({ block: "nearest" });
  return true;
}

/** Fetches the live state, or else asks whether what is shown has grown or been replaced. */
async function follow() {
  const { about } = view;
  if (!about) return load();
  const known = timeline && { known: about.lines };
  const reply = await health.ask(isLive() || known ? "state" : "id", { ...runQuery(), ...known });
  if (!reply || about !== view.about) return;
  if (reply.id !== about.id) return load(true);
  if (reply.timeline) {
    about.lines = reply.lines;
    byId("message").textContent = reply.notes.join(" ");
    timeline.extend(reply.timeline);
  }
  if (!isLive()) return timeline?.retry();
  Object.assign(view, { state: reply.state, log: reply.log ?? [] });
  health.date(reply.age);
  draw();
}

async function keepFollowing() {
  try {
    if (!document.hidden) await follow();
  } finally {
    const period = isLive() ? LIVE_MS : isFile() ? EDITING_MS : SLOW_MS;
    setTimeout(keepFollowing, health.offline ? SLOW_MS : period);
  }
}

function fail(event) {
  event.preventDefault();
  health.error = event.error ?? event.reason ?? event.message;
  showHealth();
}

byId("search").oninput = draw;
byId("search").onkeydown = ({ key, shiftKey }) => {
  if (key !== "Enter" || !matches.length) return;
  const at = matches.indexOf(view.selected);
  jumpTo(matches[shiftKey ? (at > 0 ? at : matches.length) - 1 : (at + 1) % matches.length]);
};
byId("show-running").onclick = () => graph.showRunning();
byId("expand").onclick = () => graph.fold(() => false);
byId("collapse").onclick = () => graph.fold((node) => node.parent);
byId("fit").onclick = () => graph.fit();
byId("trouble").onclick = () => jumpTo(view.nodes[view.state?.stuck - 1]);
document.querySelector("aside").onclick = ({ target }) => {
  const { uid, incident, first, step } = target.closest("[role=button], button")?.dataset ?? {};
  if (incident) timeline.jump({ incident });
  else if (step) timeline.jump({ step });
  else if (first) timeline.listFrom(first);
  else jumpTo(view.nodes[uid - 1]);
};
listenToKeys({ graph, select, jumpTo });
addEventListener("hashchange", () => load());
addEventListener("error", fail);
addEventListener("unhandledrejection", fail);
setInterval(() => (health.lag || health.error ? draw() : showHealth()), 500);
keepFollowing();
