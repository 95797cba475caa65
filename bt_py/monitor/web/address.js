// The page's address. It holds the run, the moment and the node, so that it can be passed on.

let known = location.hash;

export function readAddress() {
  known = location.hash;
  return Object.fromEntries(new URLSearchParams(known.slice(1)));
}

/** Returns the `#…` part for these fields, leaving out the empty ones. */
export function addressOf(fields) {
  const given = Object.entries(fields).filter(([, value]) => value || value === 0);
  return `#${String(new URLSearchParams(given)).replaceAll("%2F", "/")}`;
}

/** Changes the address, unless the user has just entered another, which is still to be read. */
export function writeAddress(fields) {
  const hash = addressOf(fields).replace(/^#$/, "");
  if (location.hash !== known || hash === known) return;
  history.replaceState(null, "", hash || location.pathname);
  known = location.hash;
}
