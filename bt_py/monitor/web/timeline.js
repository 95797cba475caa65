// A recording's controls.

import { byId, svg } from "./dom.js";

const JUMPS = ["previous-change", "next-change", "previous-failure", "next-failure"];
const KEYS = { ArrowLeft: JUMPS[0], ArrowRight: JUMPS[1], p: JUMPS[2], n: JUMPS[3], " ": "play" };

export class Timeline {
  #near = {};
  #time;
  #player = null;
  #wanted = null;
  #busy = false;

  /** `seek(query, toFailure)` shows the state that the query asks for, and returns the reply. */
  constructor({ start, end, failures }, seek) {
    Object.assign(this, { start, end, seek, length: end - start || 1 });
    this.#time = start;
    byId("timeline").hidden = false;
    for (const time of failures) {
      byId("marks").append(svg("path", { d: `M${(time - start) / this.length} 0v1` }));
    }
    byId("time").oninput = ({ target }) => {
      this.#goTo(+target.value === 1 ? end : start + target.value * this.length);
    };
    byId("play").onclick = () => (this.#player ? this.#pause() : this.#play());
    for (const jump of JUMPS) {
      byId(jump).onclick = () => {
        this.#pause();
        this.#request({ step: this.#near[jump] }, jump.endsWith("failure"));
      };
    }
    addEventListener("keydown", (event) => {
      if (!KEYS[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.target.matches("#search, select")) return;
      event.preventDefault();
      byId(KEYS[event.key]).click();
    });
    this.#request({ step: 0 });
  }

  #play() {
    if (this.#time >= this.end) this.#time = this.start;
    let then = performance.now();
    this.#player = setInterval(() => {
      const now = performance.now();
      this.#goTo(Math.min(this.end, this.#time + ((now - then) / 1000) * byId("speed").value));
      then = now;
      if (this.#time >= this.end) this.#pause();
    }, 60);
    byId("play").textContent = "Pause";
  }

  #pause() {
    clearInterval(this.#player);
    this.#player = null;
    byId("play").textContent = "Play";
  }

  #goTo(time) {
    this.#time = time;
    this.#request({ time });
  }

  /** Asks for one state at a time; of those wanted meanwhile, only the last is fetched. */
  async #request(query, toFailure = false) {
    this.#wanted = [query, toFailure];
    if (this.#busy) return;
    this.#busy = true;
    while (this.#wanted) {
      const wanted = this.#wanted;
      this.#wanted = null;
      const reply = await this.seek(...wanted);
      if (reply && "step" in wanted[0]) this.#time = reply.state.t;
      if (reply) this.#show(reply);
      else this.#pause();
    }
    this.#busy = false;
  }

  #show({ near, state }) {
    this.#near = near;
    for (const jump of JUMPS) byId(jump).disabled = near[jump] === null;
    byId("time").value = (this.#time - this.start) / this.length;
    const wall = state.wall && new Date((state.wall[1] + this.#time - state.wall[0]) * 1000);
    const clock = `${this.#time.toFixed(3)} / ${this.end.toFixed(1)} s`;
    byId("clock").textContent = wall ? `${clock} · ${wall.toLocaleTimeString()}` : clock;
  }
}
