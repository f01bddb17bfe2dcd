// Polls the server, and shows the view that the address names, or else the sign-in form.

import "./add.js";
import { Abandoned, Unauthorized, abandonReads, get, hasToken, keepToken, setServerTime } from "./api.js";
import { domainView } from "./domain.js";
import { prose, render, write } from "./dom.js";
import { showCrawls, showHealth } from "./header.js";
import { latestPages, listView } from "./lists.js";
import { overview } from "./overview.js";
import { pageView, searchBox, searchView } from "./pages.js";
import { amend, route } from "./route.js";
import { rules } from "./rules.js";
import { side } from "./side.js";
import { sites } from "./sites.js";

const [POLL, PATIENCE] = [2000, 10_000];
const THEME = "streamspider.theme";
// A view is made of parts. A part may have `enter(route)`, which starts it afresh; `show(overview)`;
// and `load(overview)`, which asks the server for more, at each poll or at `every` milliseconds.
const VIEWS = {
  crawls: [],
  board: [overview, sites, side, latestPages, searchBox, rules],
  urls: [listView],
  domain: [...domainView, listView],
  page: [pageView],
  search: [searchBox, searchView],
};
const [main, problem, signIn, spans] = ["main", "#problem", "#sign-in", "#spans"].map((selector) =>
  document.querySelector(selector),
);
let [crawl, view, timer] = [route().crawl, "board", 0];
let [dueAt, errors] = [new Map(), new Map()];
let latestPoll = 0;

async function poll() {
  clearTimeout(timer);
  const number = ++latestPoll;
  try {
    const found = await get("overview", { span: spans.querySelector(":checked").value }, PATIENCE);
    if (number === latestPoll) show(found);
  } catch (error) {
    if (number !== latestPoll) return;
    if (error instanceof Unauthorized) return askForToken();
    main.classList.add("stale");
    showHealth({ state: "no_data", level: "critical", summary: `${error.message} Trying again…` });
  }
  if (number === latestPoll && !document.hidden) timer = setTimeout(poll, POLL);
}

function show(found) {
  setServerTime(found.now);
  if (!crawl && found.crawls.length === 1) amend({ crawl: (crawl = found.crawls[0].name) });
  const shown = found.status ? view : "crawls";
  [signIn.hidden, main.hidden, spans.hidden] = [true, false, shown !== "board"];
  for (const node of main.querySelectorAll("[data-views]")) {
    node.hidden = !node.dataset.views.split(" ").includes(shown);
  }
  main.classList.toggle("stale", Boolean(found.status) && !found.is_current);
  showCrawls(found, shown);
  for (const part of VIEWS[shown]) {
    part.show?.(found);
    if (found.is_current && part.load) load(part, found);
  }
}

/** No poll waits for this, or a silent Redis would keep its own outage from the page. */
async function load(part, found) {
  const [ownDueAt, ownErrors] = [dueAt, errors];
  if (performance.now() < ownDueAt.get(part)) return;
  ownDueAt.set(part, Infinity);
  try {
    await part.load(found);
    ownErrors.delete(part);
    ownDueAt.set(part, performance.now() + (part.every ?? 0));
  } catch (error) {
    if (!(error instanceof Abandoned)) ownErrors.set(part, error.message);
    ownDueAt.delete(part);
  }
  showErrors();
}

function showErrors() {
  problem.hidden = !errors.size;
  render(problem, [...errors.values()][0] ?? "", prose);
}

function askForToken() {
  [main.hidden, spans.hidden, signIn.hidden] = [true, true, false];
  showHealth({ state: "locked", summary: "" });
  write(signIn.querySelector("output"), hasToken() ? "That token is wrong." : "", "bad");
  signIn.elements.token.focus();
}

/** A link may carry the token as "#token=", which browsers send to no server. */
function enter() {
  if (route().token !== undefined) {
    keepToken(route().token);
    amend({ token: null, crawl: route().crawl ?? crawl });
  }
  // So nothing of one crawl, such as a held row, can stay on the page of another.
  if (route().crawl !== crawl) return location.reload();
  abandonReads();
  [dueAt, errors] = [new Map(), new Map()];
  showErrors();
  const before = view;
  view = Object.hasOwn(VIEWS, route().view) ? route().view : "board";
  if (view !== before) scrollTo(0, 0);
  spans.elements.span.value = route().span ?? spans.elements.span.value;
  for (const part of VIEWS[view]) part.enter?.(route());
  poll();
}

const root = document.documentElement;
root.dataset.theme = localStorage.getItem(THEME) ?? "";
document.getElementById("theme").addEventListener("click", () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = system === "dark" ? "light" : "dark";
  root.dataset.theme = root.dataset.theme === other ? "" : other;
  localStorage.setItem(THEME, root.dataset.theme);
});

signIn.addEventListener("submit", (event) => {
  event.preventDefault();
  keepToken(signIn.elements.token.value);
  signIn.reset();
  poll();
});
spans.addEventListener("change", () => {
  amend({ span: spans.elements.span.value });
  poll();
});
document.addEventListener("visibilitychange", () => document.hidden || poll());
window.addEventListener("hashchange", enter);
enter();
