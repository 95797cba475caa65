// The pieces that the side panels are made of.

import { breakable, duration, html } from "../dom.js";

export const line = (...parts) => html("div", "line", ...parts);
export const aside = (text) => html("span", "aside", text);
export const pill = (look, text = look) => html("span", `pill ${String(look).toLowerCase()}`, text);
export const pair = (key, ...value) =>
  html("div", "pair", html("span", "key", ...breakable(key)), html("code", "", ...value));
export const placeOf = ({ file, line }) =>
  [String(file).split("/").at(-1), line].filter(Boolean).join(":");

/** Makes a row that can be clicked or pressed, if `target` says where that leads. */
export function row(look, target, ...parts) {
  const element = html("div", `row ${look}`, ...parts);
  if (Object.values(target).some((value) => value !== undefined)) {
    Object.assign(element, { role: "button", tabIndex: 0 });
    Object.assign(element.dataset, target);
  }
  return element;
}

export const faultRow = (look, target, title, when, text) =>
  row(`fault ${look}`, target, line(html("b", "", title), aside(when)), html("p", "", text));

export function ago(time, { state, now }) {
  const lapse = `${duration(now - time)} ago`;
  return time === state.tick_time ? `last tick, ${lapse}` : lapse;
}

export function failureRow({ time, cause, reason, noData, count = 1 }, view) {
  const title = view.nodes[cause - 1].step + (count > 1 ? ` and ${count - 1} more` : "");
  return faultRow(noData ? "blind" : "failure", { uid: cause }, title, ago(time, view), reason);
}

export function findingRow(finding) {
  const { severity, uids, message } = finding;
  return faultRow(severity, { uid: uids[0] }, severity, placeOf(finding), message);
}
