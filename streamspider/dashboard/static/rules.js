// The crawl's patterns and settings, and the question why they decide as they do about a URL.

import { answer, attempt } from "./acting.js";
import { ask, get } from "./api.js";
import { badge, element, facts, prose, render } from "./dom.js";
import { STATE_TONES, moment, setting, settings, words } from "./format.js";
import { offerSearch } from "./pages.js";
import { amend } from "./route.js";

const [list, form, output] = [".patterns", "form", "output"].map((selector) =>
  document.querySelector(`#rules ${selector}`),
);
const [SEEDS_HOSTS, ANYTHING_ELSE] = ["the seeds' own hosts", "anything else"];
let asked = { url: "" };
let isAskDue = false;

function row(denies, pattern, ...children) {
  const kind = denies ? badge("deny", "bad") : badge("match", "good");
  return element("li", { "data-pattern": pattern }, kind, ...(children.length ? children : [pattern]));
}

function patternRow({ deny, pattern, policy }) {
  return row(deny, pattern, element("code", {}, pattern), element("small", {}, settings(policy)));
}

/** Returns whether they differ from those that were shown. */
function showRules(rules) {
  const { patterns, defaults, digest, whitelists_seed_hosts, unrestricted, ...crawl } = rules;
  const values = Object.entries({ ...crawl, ...defaults }).map(([key, each]) => [key, setting(each)]);
  render(document.querySelector("#rules .settings"), values, facts);
  return render(list, rules, () => [
    ...patterns.map(patternRow),
    ...(whitelists_seed_hosts ? [row(false, SEEDS_HOSTS)] : []),
    row(!unrestricted, ANYTHING_ELSE),
  ]);
}

function mark(why) {
  const pattern = why?.domain && (why.pattern ?? (why.reason === "whitelist" ? ANYTHING_ELSE : SEEDS_HOSTS));
  const deciding = [...list.children].find((item) => item.dataset.pattern === pattern);
  for (const item of list.children) item.classList.toggle("deciding", item === deciding);
  if (deciding) list.scrollTop = deciding.offsetTop - (list.clientHeight - deciding.offsetHeight) / 2;
  return deciding;
}

function showAnswer(why) {
  const pairs = [
    ["URL", why.url],
    ["Reason", why.reason && words(why.reason)],
    ["Pattern", why.pattern && element("code", {}, why.pattern)],
    ["Depth", why.depth],
    ["Found on", why.found_on],
    ["Last fetch", moment(why.last_fetch)],
    ["Next due", moment(why.next_due)],
    ["Error", why.error],
  ];
  const headline = element("p", {}, badge(why.state, STATE_TONES[why.state]), ...prose(why.explanation));
  answer(output, "plain", headline, element("dl", { class: "facts" }, ...facts(pairs)));
}

/** With `scrolls`, the window moves too. It must not when nobody has asked just now. */
function askWhy(url, scrolls) {
  const question = (asked = { url });
  mark(null);
  return attempt(output, "Asking", async () => {
    const why = await ask("why", { url });
    if (question !== asked) return;
    showAnswer(why);
    const deciding = mark(why);
    for (const node of scrolls ? [deciding, form] : []) node?.scrollIntoView({ block: "nearest" });
  });
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const url = form.elements.url.value.trim();
  amend({ why: url });
  askWhy(url, true);
});

export const rules = {
  enter({ why }) {
    isAskDue = Boolean(why);
    if (why) form.elements.url.value = asked.url = why;
  },
  async load() {
    const found = await get("rules");
    offerSearch(found.can_search);
    const hasChanged = showRules(found.rules);
    const scrolls = isAskDue;
    isAskDue = false;
    if (asked.url && (hasChanged || scrolls)) await askWhy(asked.url, scrolls);
  },
};
