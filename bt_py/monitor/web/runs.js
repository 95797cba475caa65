// The list of a folder's runs.

import { addressOf } from "./address.js";
import { byId, duration, html, patch } from "./dom.js";

const COLUMNS = ["Start", "Tree", "Duration", "Outcome", "File"];

export function showRuns(runs) {
  const head = html("tr", "", ...COLUMNS.map((title) => html("th", "", title)));
  const table = html("table", "", html("thead", "", head), html("tbody", "", ...runs.map(row)));
  patch(byId("runs"), [table]);
}

function row(run) {
  const file = html("td", "path", run.name);
  if (run.problem) {
    const problem = Object.assign(html("td", "problem", run.problem), { colSpan: 4 });
    return html("tr", "", problem, file);
  }
  const start = html("a", "", new Date(run.started * 1000).toLocaleString());
  start.href = addressOf({ run: run.name });
  return html(
    "tr",
    "",
    html("td", "", start),
    html("td", "", run.tree, run.mission && html("span", "note", ` mission ${run.mission}`)),
    html("td", "", duration(run.duration)),
    html("td", "", html("span", `pill ${run.outcome.toLowerCase()}`, run.outcome)),
    file,
  );
}
