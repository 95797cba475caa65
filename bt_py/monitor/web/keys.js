// The keyboard. A key means what it usually does wherever the focused element has a use for it.

import { byId } from "./dom.js";

const PAN = 80;
const BUTTONS = {
  ArrowLeft: "previous-change",
  ArrowRight: "next-change",
  p: "previous-failure",
  n: "next-failure",
  " ": "play",
  r: "show-running",
  f: "fit",
};
const PANS = { ArrowLeft: [PAN, 0], ArrowRight: [-PAN, 0], ArrowUp: [0, PAN], ArrowDown: [0, -PAN] };

/** `page` has `graph`, `select(node)` and `jumpTo(node)`. */
export function listenToKeys(page) {
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const action = actionFor(event, page);
    if (!action) return;
    event.preventDefault();
    action();
  });
  // What the mouse has used gives up the focus, or Space and Enter would press it again.
  addEventListener("click", ({ detail, target }) => {
    if (detail) target.closest("button, [role=button]")?.blur();
  });
  byId("speed").addEventListener("pointerdown", ({ target }) => {
    target.addEventListener("change", () => target.blur(), { once: true });
  });
}

function actionFor({ key, shiftKey, target }, { graph, select, jumpTo }) {
  if (target.matches("#search")) return key === "Escape" && (() => byId("graph").focus());
  if (target.matches("select") || document.body.dataset.mode === "list") return null;
  if (key === "Enter" || key === " ") {
    if (target.matches("[role=button]")) return () => target.click();
    if (target.matches("button, a, summary")) return null;
  }
  if (target.closest("aside") && (key === "ArrowUp" || key === "ArrowDown")) return null;
  if (shiftKey && PANS[key]) return () => graph.camera.pan(...PANS[key]);
  if (BUTTONS[key]) return () => byId(BUTTONS[key]).click();
  return {
    ArrowUp: () => jumpTo(graph.neighbour(-1)),
    ArrowDown: () => jumpTo(graph.neighbour(1)),
    Enter: () => graph.toggleSelected(),
    Escape: () => select(null),
    "+": () => graph.camera.zoom(1.25),
    "=": () => graph.camera.zoom(1.25),
    "-": () => graph.camera.zoom(0.8),
    "/": () => byId("search").select(),
  }[key];
}
