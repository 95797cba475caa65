// Building the page. Names and values only ever become text nodes.

export const byId = (id) => document.getElementById(id);

export function html(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.filter(Boolean));
  return element;
}

/** Gives `parent` these children, leaving in place what is unchanged, and so a selection in it. */
export function patch(parent, children) {
  children.forEach((child, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(child);
    else if (old.isEqualNode(child)) return;
    else if (child.childNodes.length && old.cloneNode().isEqualNode(child.cloneNode())) {
      patch(old, [...child.childNodes]);
    } else old.replaceWith(child);
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

export const clip = (text, limit) => (text.length > limit ? `${text.slice(0, limit - 1)}…` : text);

export function duration(seconds) {
  if (seconds < 0.9995) return `${Math.round(Math.max(0, seconds) * 1000)} ms`;
  if (seconds < 100) return `${seconds.toFixed(1)} s`;
  return seconds < 6000 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** Spells a summarised blackboard value. */
export function spell(value) {
  if (typeof value === "number") {
    return String(Number.isInteger(value) || Math.abs(value) > 1e5 ? value : +value.toPrecision(6));
  }
  if (typeof value === "string")
    return /^(…|<.*>$|(nan|-?inf)$)/.test(value) ? value : `"${value}"`;
  if (Array.isArray(value)) return `[${value.map(spell).join(", ")}]`;
  if (value === null || typeof value !== "object") return String(value);
  const { __type: type, ...fields } = value;
  const inside = Object.entries(fields).map(([k, v]) => (k === "…" ? k : `${k}: ${spell(v)}`));
  return type ? `${type}(${inside.join(", ")})` : `{${inside.join(", ")}}`;
}
