// The crawl's patterns and settings.

import { get } from "./api.js";
import { badge, element, facts } from "./dom.js";
import { setting, settings } from "./format.js";

const list = document.querySelector("#rules .patterns");
let shown;
let deciding;

export async function refreshRules() {
  const rules = await get("rules");
  if (shown === JSON.stringify(rules)) return;
  shown = JSON.stringify(rules);
  const { patterns, defaults, digest, whitelists_seed_hosts, unrestricted, ...crawl } = rules;
  const rows = patterns.map(patternRow);
  if (whitelists_seed_hosts) rows.push(row(false, "the seeds' own hosts"));
  rows.push(row(!unrestricted, "anything else"));
  list.replaceChildren(...rows);
  markPattern(deciding);
  const values = Object.entries({ ...crawl, ...defaults }).map(([key, each]) => [key, setting(each)]);
  document.querySelector("#rules .settings").replaceChildren(...facts(values));
}

/** Highlights the pattern that decided about a URL. */
export function markPattern(pattern) {
  deciding = pattern;
  const first = [...list.children].find((item) => pattern && item.dataset.pattern === pattern);
  for (const item of list.children) item.classList.toggle("deciding", item === first);
}

function row(denies, ...children) {
  return element("li", {}, denies ? badge("deny", "bad") : badge("match", "good"), ...children);
}

function patternRow({ deny, pattern, policy }) {
  const item = row(deny, element("code", {}, pattern), element("small", {}, settings(policy)));
  item.dataset.pattern = pattern;
  return item;
}
