// The crawl's name and its verdict, and the choice among several crawls.

import { badge, element, link, prose, render, write } from "./dom.js";
import { counted, words } from "./format.js";
import { addressOf, route } from "./route.js";

const TONES = { good: "good", warning: "warn", critical: "bad" };
const byId = (id) => document.getElementById(id);

function title(state) {
  return words(state).replace(/^./, (first) => first.toUpperCase()).replace("redis", "Redis");
}

export function showHealth({ state, level, summary }) {
  const tone = TONES[level] ?? "quiet";
  write(byId("crawl-state"), title(state), tone);
  byId("crawl-note").dataset.tone = tone;
  render(byId("crawl-note"), summary, prose);
  document.title = [title(state), route().crawl, "StreamSpider"].filter(Boolean).join(" · ");
}

export function showCrawls({ crawls, health, status }, view) {
  const isChoosing = !route().crawl && crawls.length > 1;
  showHealth(isChoosing ? { state: counted(crawls.length, "crawl"), summary: health.summary } : health);
  write(byId("crawl-name"), status?.name ?? "Dashboard");
  byId("to-board").href = addressOf();
  byId("to-board").hidden = view === "board" || !status;
  byId("to-crawls").hidden = crawls.length < 2 || !status;
  byId("crawls").hidden ||= !crawls.length;
  const list = byId("crawls").querySelector("ul");
  const cards = crawls.map(({ name, health }) => ({ name, ...health }));
  render(list, cards, () => cards.map(card));
}

function card({ name, state, level, summary }) {
  const heading = element("p", {}, link(addressOf({ crawl: name }), name), badge(title(state), TONES[level]));
  return element("li", {}, heading, element("small", {}, ...prose(summary)));
}
