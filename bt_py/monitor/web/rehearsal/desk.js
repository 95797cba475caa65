// The panels in which the user plays the robot's part. A button carries the command that it sends.

import { byId, html, patch } from "../dom.js";
import { aside, line } from "../side/rows.js";

const MOST = 60;
const ANSWERS = [["Yes", "SUCCESS", "success"], ["No", "FAILURE", "failure"], ["No data", "NO_DATA", "blind"]];
const RESULTS = [["Succeed", "SUCCESS", "success"], ["Fail", "FAILURE", "failure"], ANSWERS[2]];
const EXAMPLES = { feed: "silent", publish: "silent; try {data: 1}", set: "no value" };

export function button(text, command, title = "", look = "") {
  const element = html("button", look, text);
  if (title) element.title = title;
  element.dataset.command = JSON.stringify(command);
  return element;
}

function field(name, placeholder, label, value = "") {
  const element = Object.assign(html("input"), { name, placeholder, ariaLabel: label, spellcheck: false });
  element.setAttribute("value", value);
  return element;
}

const entry = (...parts) => html("div", "line entry-row", ...parts);
const group = (...buttons) => html("span", "group", ...buttons);
const title = (text, ...extras) => line(html("h2", "", text), ...extras);
const hint = (text) => html("p", "about", text);
const label = (node, text = node.step) => button(text, { show: node.uid }, node.path, "label");
const isOn = (on) => (on ? " on" : "");

let identities = "";

export function showDesk(shown, view) {
  const columns = {
    leaves: [...waitingRows(shown, view), ...questionRows(shown, view)],
    inputs: [...startRows(shown, view.about.tree), ...inputRows(shown), ...frameRows(shown)],
    proofs: [...ruleRows(view), ...guessRows(shown)],
    test: testRows(shown),
  };
  const sections = Object.entries(columns).filter(([, rows]) => rows.length);
  const before = [...byId("desk").querySelectorAll("input")].map((it) => it.defaultValue + it.ariaLabel);
  patch(byId("desk"), sections.map(([id, rows]) => Object.assign(html("section", "", ...rows), { id })));
  byId("desk").querySelectorAll("input").forEach((input, index) => {
    if (before[index] !== input.defaultValue + input.ariaLabel) input.value = input.defaultValue;
  });
  const last = String(shown.lines.at(-1)) + shown.lines.length;
  if (last !== identities) byId("test").lastChild.scrollTop = byId("test").lastChild.scrollHeight;
  identities = last;
  byId("forcing").hidden = !view.selected;
  patch(byId("forcing"), view.selected ? forcingRows(view.selected, shown) : []);
}

function waitingRows({ waiting, tick, paused }, { nodes }) {
  const rows = waiting.slice(0, MOST).map((uid) => {
    const node = nodes[uid - 1];
    const isOutput = (port) => (node.declared[port.split(".")[0]]?.direction ?? "input") !== "input";
    const outputs = [...node.keys.keys()].filter(isOutput).map((port) => field(port, port, `${node.step} ${port}`));
    const ends = RESULTS.slice(0, 2).map(([text, result, look]) =>
      button(text, { do: "finish", uid, result, outputs: {} }, "End its work now, and tick", `${look} ready${result === "SUCCESS" ? " enter" : ""}`),
    );
    return entry(label(node), group(...ends), outputs.length > 0 && html("div", "outputs", ...outputs));
  });
  const idle = paused ? "The executor is paused." : tick ? "No leaf is waiting." : "Press Tick to start.";
  return [title("Waiting"), ...(rows.length ? rows : [hint(idle)])];
}

function choices(options, uids, scripts) {
  return group(
    ...options.map(([text, result, look]) => {
      const on = uids.every((uid) => (scripts[uid] ?? "") === result);
      return button(text, { do: "script", uids, result }, "From the next tick on", look + isOn(on));
    }),
  );
}

function questionRows({ questions, scripts }, { nodes }) {
  const types = questions.map(([uid]) => nodes[uid - 1].type);
  const rows = questions.slice(0, MOST).map((uids) => {
    const node = nodes[uids[0] - 1];
    const hasTwin = types.indexOf(node.type) !== types.lastIndexOf(node.type);
    const name = hasTwin ? [node.title, ...node.ports.map(([, text]) => text)].join(" ") : node.type;
    return entry(label(node, name), choices(ANSWERS, uids, scripts));
  });
  const more = questions.length > MOST && hint("Select any other in the tree.");
  return rows.length ? [title("Conditions"), ...rows, more] : [];
}

function menu(name, label, names, chosen) {
  const option = (value) => Object.assign(html("option", "", value), { value, defaultSelected: value === chosen });
  return Object.assign(html("select", "", ...names.map(option)), { name, ariaLabel: label });
}

function startRows({ missions, mission }, { trees, name }) {
  const open = button("Open", { do: "choose", tree: null }, "Start afresh with this tree");
  if (!missions.length) return trees.length > 1 ? [entry(html("h2", "", "Tree"), menu("tree", "Tree", trees, name), open)] : [];
  const choice = menu("mission", "Mission", missions, mission);
  const send = button("Send", { do: "send", mission: null, text: null }, "Send this goal", "enter");
  return [title("Mission"), entry(choice, field("text", "{field: value}", "Goal"), send)];
}

function inputRows({ inputs }) {
  const rows = inputs.slice(0, MOST).map(({ how, name, text, choices: flags }) => {
    const give = (value) => ({ do: "give", how, name, text: value });
    const values = flags.map((it, index) => button(index ? "false" : "true", give(it), "", `running${isOn(it === text)}`));
    if (!flags.length) values.push(button("Set", give(null), "", "enter"));
    if (how !== "set") values.push(button("Silent", { do: "silence", name }, "Send no more messages", `blind${isOn(!text)}`));
    const key = Object.assign(html("span", "label", name), { title: name });
    return entry(key, !flags.length && field("text", EXAMPLES[how], name, text), group(...values));
  });
  const set = button("Set", { do: "give", how: "set", name: null, text: null }, "", "enter");
  return [title("Feeds and keys"), ...rows, entry(field("name", "any key", "Key"), field("text", "value", "Value"), set)];
}

function frameRows({ frames }) {
  if (!frames) return [];
  const rows = Object.entries(frames).map(([name, parent]) =>
    entry(html("span", "label", `${name} in ${parent}`), button("Silent", { do: "silence", name }, "Send it no more")),
  );
  const fields = [field("source", "frame", "Frame"), field("target", "in frame", "Parent frame"), field("text", "0, 0, 0", "Place")];
  const place = button("Place", { do: "place", source: null, target: null, text: null }, "x, y, z, and optionally roll, pitch, yaw", "enter");
  return [title("TF frames"), ...rows, entry(...fields, place)];
}

function ruleRows({ state }) {
  const rows = (state.facts.rules ?? []).map(({ name }) =>
    entry(html("span", "label", name), button("Find a break", { do: "prove", rule: name }, "Prove it, or open a run that breaks it")),
  );
  return rows.length ? [title("Rules"), ...rows] : [];
}

function guessRows({ guesses }) {
  const rows = guesses.map((text) => Object.assign(hint(text.replace(/^.*?: guessed: /, "")), { title: text }));
  return rows.length ? [title("Guessed"), ...rows] : [];
}

function testRows({ lines }) {
  const rows = lines.map(([steps, text]) =>
    button(text, { do: "go", steps }, "Go back to here", text.startsWith("assert") ? "claim" : ""),
  );
  const save = button("Save as test", { do: "save" }, "Download this run as a pytest file");
  const empty = aside("What you do is written here, as a test.");
  return [title("This run", save), html("div", "lines", ...(rows.length ? rows : [empty]))];
}

function forcingRows(node, { breakpoints, scripts, stand_ins: standIns }) {
  const isCondition = node.kind === "Condition";
  const isStandIn = standIns.includes(node.uid);
  const usual = isStandIn ? ["Wait", "RUNNING", "running"] : ["Own code", "", "running"];
  const options = [...(isCondition ? ANSWERS : RESULTS), ...(isCondition && isStandIn ? [] : [usual])];
  const look = `failure${isOn(breakpoints.includes(node.uid))}`;
  const stop = button("Breakpoint", { do: "mark", uid: node.uid }, "Stop when it starts, ends or changes its answer", look);
  return [title("Always", stop), line(choices(options, [node.uid], scripts))];
}
