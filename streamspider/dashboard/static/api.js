// Talks to the server. The token is kept in localStorage, not in a cookie: a browser would send
// a cookie to every other port of this host too.

import { route } from "./route.js";

const TOKEN = "streamspider.token";
// The server drops an action at its deadline, and Redis soon after: both before the page gives up.
const [DEADLINE, PATIENCE] = [20_000, 30_000];
let leaving = new AbortController();
let clockOffset = 0;

export class Unauthorized extends Error {}
/** The view that asked has been left. */
export class Abandoned extends Error {}
class Unanswered extends Error {}

export const hasToken = () => localStorage.getItem(TOKEN) !== null;
export const serverTime = () => Date.now() + clockOffset;

export function keepToken(token) {
  // The server's token is visible ASCII, and a header could not carry much else.
  localStorage.setItem(TOKEN, token.trim().replace(/[^!-~]/g, " "));
}

export function setServerTime(time) {
  clockOffset = time - Date.now();
}

export function abandonReads() {
  leaving.abort();
  leaving = new AbortController();
}

async function call(path, { query = {}, body, patience = PATIENCE, until }) {
  const headers = body ? { "Content-Type": "application/json" } : {};
  if (hasToken()) headers.Authorization = `Bearer ${localStorage.getItem(TOKEN)}`;
  const parameters = new URLSearchParams(query);
  parameters.set("crawl", route().crawl ?? "");
  const signal = AbortSignal.any([AbortSignal.timeout(patience), ...(until ? [until] : [])]);
  const options = { method: body ? "POST" : "GET", body: JSON.stringify(body), headers, signal };
  let response, text;
  try {
    response = await fetch(`api/${path}?${parameters}`, options);
    text = await response.text();
  } catch {
    throw until?.aborted ? new Abandoned() : new Unanswered("The dashboard's server does not answer.");
  }
  if (response.ok) return JSON.parse(text);
  if (response.status === 401) throw new Unauthorized(text);
  if (response.headers.get("Content-Type")?.startsWith("text/plain")) throw new Error(text);
  throw new Unanswered(`A proxy answered for the dashboard, with status ${response.status}.`);
}

export function get(path, query, patience) {
  return call(path, { query, patience, until: leaving.signal });
}

/** A question that is too long for a query. */
export function ask(path, body) {
  return call(path, { body, until: leaving.signal });
}

export async function change(path, body) {
  try {
    return await call(path, { body: { ...body, deadline: serverTime() + DEADLINE } });
  } catch (error) {
    if (error instanceof Unanswered) error.message += " The change may have been made; check that.";
    throw error;
  }
}
