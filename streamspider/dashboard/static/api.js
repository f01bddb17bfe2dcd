// Talks to the server. The token is kept in localStorage, not in a cookie: a browser would send
// a cookie to every other port of this host too.

const TOKEN = "streamspider.token";
const PATIENCE = 30_000;

export class Unauthorized extends Error {}

export const hasToken = () => localStorage.getItem(TOKEN) !== null;

export function keepToken(token) {
  // The server's token is visible ASCII, and a header could not carry much else.
  localStorage.setItem(TOKEN, token.trim().replace(/[^!-~]/g, " "));
}

async function call(path, options = {}) {
  const headers = { ...options.headers };
  if (hasToken()) headers.Authorization = `Bearer ${localStorage.getItem(TOKEN)}`;
  let response, text;
  try {
    const signal = AbortSignal.timeout(PATIENCE);
    response = await fetch(`api/${path}`, { ...options, headers, signal });
    text = await response.text();
  } catch {
    throw new Error("The dashboard's server does not answer.");
  }
  if (response.ok) return JSON.parse(text);
  if (response.status === 401) throw new Unauthorized(text);
  const isOurs = response.headers.get("Content-Type")?.startsWith("text/plain");
  throw new Error(isOurs ? text : `The server answered with status ${response.status}.`);
}

export function get(path, query = {}) {
  return call(`${path}?${new URLSearchParams(query)}`);
}

export function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  return call(path, { method: "POST", headers, body: JSON.stringify(body) });
}
