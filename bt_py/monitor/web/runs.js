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
  const outcome = html("span", `pill ${run.outcome.toLowerCase()}`, run.outcome);
  return html(
    "tr",
    "",
    html("td", "", start),
    html("td", "", run.tree, run.mission && html("span", "note", ` mission ${run.mission}`)),
    html("td", "", duration(run.duration)),
    html("td", "", outcome, html("span", "note", remark(run))),
    file,
  );
}

/** Names the rules that a run broke, or counts the rounds of a tree that repeats. */
function remark({ broken, rounds, outcome }) {
  if (broken.length) return ` rule ${broken.join(", ")} is broken`;
  const counts = Object.entries(rounds);
  if (!counts.some(([result, count]) => count > 1 || result !== outcome)) return "";
  return ` rounds: ${counts.map(([result, count]) => `${count} ${result}`).join(", ")}`;
}
