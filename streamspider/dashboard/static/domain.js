// One domain's view: how it stands, its limits in force, and what is known of its origins.

import { get } from "./api.js";
import { element, facts, link, prose, render, write } from "./dom.js";
import { count, counted, duration } from "./format.js";
import { inWords } from "./limits.js";
import { addressOf, route } from "./route.js";
import { SiteButtons, lastError, nextRequest, overrides, writeState } from "./site.js";

const card = document.querySelector("#domain");
const [heading, state, figures, limits] = ["h2", ".badge", ".figures", ".limits"].map((selector) =>
  card.querySelector(selector),
);
const origins = document.querySelector("#origins");
const buttons = new SiteButtons((site) => site.domain === shown?.site.domain && showSite(site));
card.querySelector(".buttons").append(...buttons.nodes);
let shown; // the domain's view, as last loaded
let [glossary, changes] = [{}, 0];

function showSite(site) {
  changes++;
  card.querySelector("header").hidden = false;
  write(heading, site.domain);
  writeState(state, site);
  buttons.show(site);
  const pairs = [
    ["Trouble", site.blocking ? "It refuses one URL after another, so it seems to be blocking us." : ""],
    ["Last error", lastError(site)],
    ["Held back", site.waiting_for && glossary[site.waiting_for]?.meaning],
    ["Next request", nextRequest(site)],
    ["Queued", count(site.queued)],
    ["Requests", `${count(site.requests)}, with ${counted(site.errors, "error")}`],
    ["Failed URLs", count(site.failed)],
    ["Latency", duration(site.latency && site.latency / 1000)],
    ["Address", site.address],
  ];
  render(figures, pairs, () => facts(pairs.map(([name, text]) => [name, text && prose(text)])));
  const inForce = shown.rules.map(({ pattern, per, limits }) => [
    pattern ? element("code", {}, pattern) : "The defaults",
    `${inWords({ ...limits, ...site.overrides })}, for each ${per}`,
  ]);
  render(limits, [shown.rules, site.overrides], () => facts([...inForce, ["Overrides", overrides(site).join(", ")]]));
}

const shape = (text) => element("code", {}, text);

function section(title, items) {
  if (!items.length) return [];
  return [element("h3", {}, title), element("ul", {}, ...items.map((item) => element("li", {}, ...item)))];
}

function cutLine({ shape: name, cause, example, urls, samples }) {
  const amounts = `: ${counted(urls, "URL")} set aside and ${count(samples)} sampled, such as `;
  return [shape(name), " is ", ...prose(cause), amounts, link(addressOf({ why: example }), example)];
}

function robotsText({ origin, robots, is_private }) {
  if (robots) return element("pre", { tabindex: 0, role: "group", "aria-label": `robots.txt of ${origin}` }, robots);
  if (is_private) return element("p", {}, "Not asked for, as its address is private.");
  return element("p", {}, robots === null ? "Not read yet." : "It has none, or one with no rules.");
}

function originCard(origin) {
  const about = [
    ["Queued", count(origin.queued)],
    ["Error", origin.error],
    ["Crawl-delay", origin.crawl_delay && duration(origin.crawl_delay)],
  ];
  const needs = (isNeeded) => (isNeeded ? " needs a browser" : " was sampled, and needs no browser");
  const learnt = [
    ...section("Cut", origin.cuts.map(cutLine)),
    ...section("Shapes of URLs", Object.entries(origin.shapes).map(([name, text]) => [shape(name), `: ${text}`])),
    ...section("Rendering", Object.entries(origin.rendering).map(([name, is]) => [shape(name), needs(is)])),
  ];
  return element(
    "section",
    { class: "card origin" },
    element("h2", {}, origin.origin),
    element("dl", { class: "facts" }, ...facts(about)),
    ...(learnt.length ? learnt : [element("p", { class: "hint" }, "Nothing has been learnt about its URLs.")]),
    element("h3", {}, "robots.txt"),
    robotsText(origin),
  );
}

/** Redis has to search for a domain's origins, so they are read less often than its status. */
const details = {
  every: 10_000,
  enter({ domain }) {
    if (domain === shown?.site.domain) return;
    shown = undefined;
    card.querySelector("header").hidden = true;
    for (const node of [figures, limits, origins]) render(node, null, () => []);
  },
  async load({ reasons }) {
    [shown, glossary] = [await get("domain", { domain: route().domain ?? "" }), reasons];
    showSite(shown.site);
    const more = shown.more_origins ? [element("p", { class: "hint" }, "It has more origins than these.")] : [];
    render(origins, shown.origins, () => [...shown.origins.map(originCard), ...more]);
  },
};

const status = {
  async load() {
    if (!shown) return;
    const before = changes;
    const [site] = await get("sites", { named: shown.site.domain });
    if (before === changes) showSite(site);
  },
};

export const domainView = [details, status];
