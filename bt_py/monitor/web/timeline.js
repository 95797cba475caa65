// A recording's controls.

import { byId, svg } from "./dom.js";

const JUMPS = {
  "previous-change": "step",
  "next-change": "step",
  "previous-failure": "incident",
  "next-failure": "incident",
};

export class Timeline {
  /** The moment that is shown. */
  time;
  /** How many later steps have the same time. */
  #back = 0;
  #near = {};
  #player = null;
  /** The query for what is shown, and those for what is still to be shown. */
  #shown = {};
  #wanted = [];
  #busy = false;

  /** `seek(query, arrive)` shows the state that a query asks for, and tells whether it could. */
  constructor(extent, seek) {
    Object.assign(this, { seek, time: extent.start });
    this.#mark(extent);
    byId("timeline").hidden = false;
    byId("time").oninput = byId("time").onchange = ({ target }) => {
      this.#pause();
      if (this.story) this.jump({ step: Math.round(target.value * (this.story.steps - 1)) });
      else this.#goTo(+target.value === 1 ? this.end : this.start + target.value * this.length);
    };
    byId("play").onclick = () => (this.#player ? this.jump(this.#shown) : this.#play());
    for (const name of Object.keys(JUMPS)) byId(name).onclick = () => this.jump(name);
  }

  /** Takes in what the file has gained, and stays at the moment that is shown. */
  extend(extent) {
    this.#mark(extent);
    if (!this.moving && !this.#busy) this.#wanted.push({ ...this.#shown, again: 1 });
  }

  #mark({ start, end, failures, story }) {
    Object.assign(this, { start, end, story, length: end - start || 1 });
    const places = story
      ? story.failures.map((step) => this.#place(0, step))
      : failures.map((time) => this.#place(time));
    const marks = places.map((place) => svg("path", { d: `M${place} 0v1` }));
    byId("marks").replaceChildren(...marks);
  }

  /** Returns where a moment is on the slider. A story's ticks may share one time. */
  #place(time, step) {
    return this.story ? step / (this.story.steps - 1 || 1) : (time - this.start) / this.length;
  }

  /** Whether the moment is changing too often to be put in the address. */
  get moving() {
    return this.#player !== null || this.#wanted.length > 0 || byId("time").matches(":active");
  }

  /** The moment, as an address has it. */
  get moment() {
    return { t: this.time, back: this.#back || null };
  }

  /**
   * Goes to the moment in an address, and to the failure that `node` had then, if any.
   * With no moment, a story opens where its rule breaks.
   */
  open({ t, back }, node) {
    const moment = { time: +t, back: parseInt(back) || 0, ...(node && { node: node.uid }) };
    const start = this.story ? { incident: this.story.failures.length - 1 } : { step: 0 };
    this.jump(Number.isFinite(+t) ? moment : start);
  }

  /** Stops playing, and goes to what a query names, or the button with this ID. */
  jump(where) {
    this.#pause();
    this.#wanted.push(where);
    this.retry();
  }

  /** Lists the failures from this one on. */
  listFrom(first) {
    this.jump({ ...this.#shown, first });
  }

  /** Fetches what is still to be shown, one state at a time. */
  async retry() {
    if (this.#busy) return;
    this.#busy = true;
    try {
      while (this.#wanted.length) {
        const query = this.#queryFor(this.#wanted.shift());
        if (query && !(await this.seek(query, (reply) => this.#arrive(query, reply)))) {
          this.#pause();
          this.#wanted = [query];
          break;
        }
      }
    } finally {
      this.#busy = false;
    }
  }

  close() {
    this.#pause();
    this.#wanted = [];
    byId("timeline").hidden = true;
  }

  #queryFor(where) {
    if (typeof where !== "string") return where;
    const target = this.#near[where] ?? null;
    return target === null ? null : { [JUMPS[where]]: target };
  }

  #play() {
    byId("play").textContent = "Pause";
    if (this.story) return this.#playStory();
    let [time, then] = [this.time >= this.end ? this.start : this.time, performance.now()];
    this.#player = setInterval(() => {
      const now = performance.now();
      [time, then] = [Math.min(this.end, time + ((now - then) / 1000) * byId("speed").value), now];
      if (time >= this.end) this.#pause();
      this.#goTo(time);
    }, 60);
  }

  #playStory() {
    const isOver = () => this.#near["next-change"] === null;
    const show = (where) => {
      this.#wanted = [where];
      this.retry();
    };
    if (isOver()) show({ step: 0 });
    const advance = () => (isOver() ? this.jump(this.#shown) : show("next-change"));
    this.#player = setInterval(advance, 1000 / byId("speed").value);
  }

  #pause() {
    clearInterval(this.#player);
    this.#player = null;
    byId("play").textContent = "Play";
  }

  /** Of the times that are wanted while a state is on its way, only the last is fetched. */
  #goTo(time) {
    this.#wanted = [{ time: +time.toFixed(6) }];
    this.retry();
  }

  #arrive(query, { near, state, step, time, back }) {
    this.time = Math.min(this.end, Math.max(time, query.time ?? time));
    [this.#shown, this.#near, this.#back] = [query, near, back];
    for (const name of Object.keys(JUMPS)) byId(name).ariaDisabled = near[name] === null;
    if (!this.#wanted.length) byId("time").value = this.#place(this.time, step);
    const lapse = this.time - state.wall?.[0];
    const { ros_time: ros } = state.facts;
    const clocks = [
      `${this.time.toFixed(3)} / ${this.end.toFixed(1)} s`,
      state.wall && !this.story && new Date((state.wall[1] + lapse) * 1000).toLocaleTimeString(),
      typeof ros === "number" && `ROS time ${(ros + lapse).toFixed(3)}`,
    ];
    byId("clock").textContent = clocks.filter(Boolean).join(" · ");
  }
}
