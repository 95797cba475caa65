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

/** Gives `parent` these children, keeping the old elements, and so focus, selection and folds. */
export function patch(parent, children) {
  children.forEach((child, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(child);
    else if (old.isEqualNode(child)) return;
    else if (child.tagName && child.tagName === old.tagName) {
      for (const name of old.getAttributeNames()) {
        if (!child.hasAttribute(name) && name !== "open") old.removeAttribute(name);
      }
      for (const { name, value } of child.attributes) old.setAttribute(name, value);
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

/** Spells a summarised blackboard value. A number keeps all its digits. */
export function spell(value) {
  if (value === null) return "None";
  if (typeof value === "string")
    return /^(…|<.*>$|(nan|-?inf)$)/.test(value) ? value : `"${value}"`;
  if (Array.isArray(value)) return `[${value.map(spell).join(", ")}]`;
  if (typeof value !== "object") return String(value);
  const { __type: type, ...fields } = value;
  const inside = Object.entries(fields).map(([k, v]) => (k === "…" ? k : `${k}: ${spell(v)}`));
  return type ? `${type}(${inside.join(", ")})` : `{${inside.join(", ")}}`;
}

/** Splits a name so that a line can break after `_`, `/` or `.`, and not within a word. */
export const breakable = (name) =>
  String(name)
    .split(/(?<=[_/.])/)
    .flatMap((part, index) => (index ? [html("wbr"), part] : [part]));
