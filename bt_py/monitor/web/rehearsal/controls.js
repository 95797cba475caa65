// A rehearsal's footer: it sends the commands, and moves through the ticks.

import { byId, html, patch, svg } from "../dom.js";
import { statusOf } from "../model.js";
import { button, showDesk } from "./desk.js";

const FRAME_MS = 50;
const OPERATOR = { pause: "Pause", resume: "Resume", halt: "Halt", restart: "Restart" };
const HELP = {
  pause: "Pause the executor, as ~/pause does",
  resume: "Go on after a pause or a restart",
  halt: "Halt the tree, or cancel the mission",
  restart: "Kill the executor, and start it again from its checkpoint",
};

export class Controls {
  #queue = Promise.resolve();
  #playing = false;
  #wantedTick = null;
  #marks = new CSSStyleSheet();

  /** `page` has `view`, `health`, `draw()`, `load(replaced)`, `jumpTo(node)` and `reveal(node)`. */
  constructor(page) {
    this.page = page;
    document.head.append(Object.assign(html("link"), { rel: "stylesheet", href: "rehearsal/style.css" }));
    document.adoptedStyleSheets = [this.#marks];
    const made = (tag, id, ...children) => Object.assign(html(tag, "", ...children), { id });
    const tick = Object.assign(button("Tick", { do: "run", ticks: 1 }, "Tick once (→)"), { id: "tick" });
    const waits = [1, 10].map((seconds) => button(`+${seconds} s`, { do: "wait", seconds }, "Let time pass"));
    byId("play").before(made("span", "stepping", tick));
    byId("speed").after(made("span", "waits", ...waits));
    byId("timeline").append(made("span", "operator"));
    byId("timeline").after(made("div", "desk"));
    byId("node").after(made("section", "forcing"));

    byId("play").onclick = () => (this.#playing ? this.#stop() : this.#play());
    byId("previous-change").onclick = () => this.#step(-1);
    byId("next-change").onclick = () => this.#step(1);
    byId("time").oninput = ({ target }) => this.#goTo(Math.round(target.value * this.shown.ticks));
    addEventListener("click", ({ target }) => this.#press(target.closest("[data-command]")));
    byId("desk").onkeydown = (event) => {
      if (!event.target.matches("input")) return;
      event.stopPropagation(); // the page's own keys are not meant
      if (event.key === "Enter") this.#press(event.target.closest(".entry-row").querySelector(".enter"));
    };
  }

  get shown() {
    return this.page.view.about?.rehearsal;
  }

  draw() {
    const { shown } = this;
    byId("timeline").hidden = byId("desk").hidden = byId("forcing").hidden = !shown;
    if (!shown) return this.#marks.replaceSync("");
    const calls = [shown.paused ? "resume" : "pause", "halt", "restart"];
    const operator = calls.map((call) => button(OPERATOR[call], { do: "operate", call }, HELP[call]));
    patch(byId("operator"), [html("span", "aside", "Executor"), ...operator]);
    const marks = shown.failures.slice(-200).map((tick) => svg("path", { d: `M${tick / shown.ticks} 0v1` }));
    patch(byId("marks"), marks);
    if (this.#wantedTick === null) byId("time").value = shown.tick / (shown.ticks || 1);
    const ahead = shown.tick < shown.ticks ? ` of ${shown.ticks}` : "";
    byId("clock").textContent = `tick ${shown.tick}${ahead} · ${shown.time.toFixed(2)} s`;
    byId("previous-change").ariaDisabled = !shown.tick;
    byId("tick").ariaDisabled = byId("play").ariaDisabled = shown.paused;
    byId("message").textContent = shown.remark;
    const stops = shown.breakpoints.map((uid) => `.node[data-uid="${uid}"] .badge`).join();
    this.#marks.replaceSync(stops && `${stops} { stroke: #ff6b70; stroke-width: 5; paint-order: stroke; }`);
    showDesk(shown, this.page.view);
  }

  /** Sends a command when the earlier ones are done. `command` may be a function that makes it. */
  send(command) {
    const done = this.#queue.then(() => this.#exchange(typeof command === "function" ? command() : command));
    this.#queue = done.catch(() => null); // one that fails does not hold up the next
    return done;
  }

  async #exchange(command) {
    const { view, health } = this.page;
    if (!this.shown) return null;
    const [about, body] = [view.about, JSON.stringify({ ...command, id: view.about.id })];
    const answer = await fetch("do", { method: "POST", body }).catch(() => null);
    const reply = answer?.ok ? await answer.json() : null;
    health.offline = !reply;
    if (reply && reply.id !== about.id) await this.page.load(true);
    else if (reply && about === view.about) {
      const started = reply.rehearsal.waiting.find((uid) => !about.rehearsal.waiting.includes(uid));
      [view.state, view.log, about.rehearsal] = [reply.state, reply.log, reply.rehearsal];
      const raised = () => view.nodes.find((node) => statusOf(node, view.state) === "error")?.uid;
      const hasTicked = ["run", "wait", "finish"].includes(command.do);
      const uid = (hasTicked && (reply.rehearsal.stopped_at ?? raised())) || started;
      if (uid) this.page.reveal(view.nodes[uid - 1]);
    }
    this.page.draw();
    return reply;
  }

  /** A button's command gets the texts that are typed in its row. */
  async #press(element) {
    if (!element) return;
    const command = JSON.parse(element.dataset.command);
    if (command.show) return this.page.jumpTo(this.page.view.nodes[command.show - 1]);
    for (const field of element.closest(".entry-row")?.querySelectorAll("input, select") ?? []) {
      if (command.outputs) command.outputs[field.name] = field.value;
      else if (command[field.name] === null) command[field.name] = field.value;
    }
    if (["run", "go", "prove", "operate", "choose"].includes(command.do)) this.#stop();
    if (command.do === "prove") byId("message").textContent = `Proving ${command.rule}…`;
    const reply = await this.send(command);
    if (!reply?.file) return;
    const href = URL.createObjectURL(new Blob([reply.file], { type: "text/x-python" }));
    Object.assign(html("a"), { href, download: `${reply.rehearsal.test}.py` }).click();
  }

  #step(direction) {
    this.#stop();
    this.send(() => {
      const isNew = direction > 0 && this.shown.is_latest;
      return isNew ? { do: "run", ticks: 1 } : { do: "go", tick: this.shown.tick + direction };
    });
  }

  /** Of the ticks that are wanted while one is on its way, only the last is fetched. */
  #goTo(tick) {
    this.#stop();
    const isOnItsWay = this.#wantedTick !== null;
    this.#wantedTick = tick;
    if (isOnItsWay) return;
    this.send(() => {
      const command = { do: "go", tick: this.#wantedTick };
      this.#wantedTick = null;
      return command;
    });
  }

  async #play() {
    const turn = (this.#playing = {});
    byId("play").textContent = "Stop";
    let [then, due] = [performance.now(), 1];
    while (this.#playing === turn && this.shown) {
      const ticks = Math.floor(due);
      const reply = ticks && (await this.send({ do: "run", ticks }));
      if (ticks && (!reply || reply.rehearsal?.remark)) break;
      await new Promise((resolve) => setTimeout(resolve, FRAME_MS));
      const seconds = Math.min(0.5, (performance.now() - then) / 1000) * byId("speed").value;
      [then, due] = [performance.now(), due - ticks + seconds / (this.shown?.period ?? 1)];
    }
    if (this.#playing === turn) this.#stop();
  }

  #stop() {
    this.#playing = false;
    byId("play").textContent = "Play";
  }
}
