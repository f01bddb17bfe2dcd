// The page's address. All that says which view is shown stands after the "#", so it survives a
// reload and can be sent to others.

/** `route().view` and the like. A key that is absent is undefined. */
export function route() {
  // Tokens in base64 have plus signs, which a query reads as spaces.
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")));
}

function hashOf(keys) {
  const given = Object.entries(keys).filter(([, value]) => value);
  return `#${given.map(([key, value]) => `${key}=${encodeURIComponent(value)}`).join("&")}`;
}

/** The address of another view of this crawl. */
export function addressOf(keys = {}) {
  return hashOf({ crawl: route().crawl, ...keys });
}

/** Notes a change within a view, with no step for the Back button. */
export function amend(keys) {
  history.replaceState(null, "", hashOf({ ...route(), ...keys }));
}
