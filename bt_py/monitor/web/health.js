// Whether the page can be believed: the link to the server, the age of the data, and its own errors.

import { byId, duration } from "./dom.js";

/** Seconds after which something that is shown no longer counts as the present. */
export const OLD = 1.5;

export class Health {
  /** The error that the last drawing ended with, if it did. */
  error = null;
  offline = false;
  #dated = null;

  /** Returns the server's answer, or null once the page says that there is none. */
  async ask(path, parameters, patience = 10) {
    let reply = null;
    try {
      const signal = AbortSignal.timeout(patience * 1000);
      reply = await (await fetch(`${path}?${new URLSearchParams(parameters)}`, { signal })).json();
    } catch {
      // the server is gone, or has not answered in time
    }
    this.offline = !reply;
    return reply;
  }

  /** Notes how many seconds old a live state was on arrival. Null is for what does not age. */
  date(age) {
    this.#dated = age === null ? null : performance.now() / 1000 - age;
  }

  /** The seconds by which the live state is behind, or 0 while it counts as the present. */
  get lag() {
    const age = this.#dated === null ? 0 : performance.now() / 1000 - this.#dated;
    return age > OLD ? age : 0;
  }

  /** `source` is what the header says while all is well. `stuck` is a node that does not return. */
  show(source, stuck, clockStopped) {
    const lag = this.lag && duration(this.lag);
    const sentences = [
      this.error && `The page could not draw this (${this.error}). It keeps trying.`,
      this.offline && "The server does not answer.",
      lag && `What you see is ${lag} old.`,
      stuck && `The program is stuck in ${stuck.path}: its code has not returned.`,
      clockStopped && "Time stands still: /clock does not advance, so nothing ticks and no data ages.",
    ];
    const trouble = byId("trouble");
    const text = sentences.filter(Boolean).join(" ");
    if (trouble.textContent !== text) trouble.textContent = text;
    const headline =
      (this.offline && "Disconnected") ||
      (this.error && "Drawing error") ||
      (lag && `No news for ${lag}`) ||
      (clockStopped && "Time stands still");
    byId("source").textContent = headline || source;
    document.body.classList.toggle("outdated", Boolean(headline));
  }
}
