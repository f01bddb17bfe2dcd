// The table of domains, with its search and its pages.

import { attempt } from "./acting.js";
import { get } from "./api.js";
import { badge, link, namedRow, syncChildren, write } from "./dom.js";
import { count, duration } from "./format.js";
import { Hold } from "./hold.js";
import { addressOf, amend, route } from "./route.js";
import { SiteButtons, isTroubled, lastError, nextRequest, overrides, writeState } from "./site.js";

const PAGE_SIZE = 10;
const card = document.querySelector("#sites");
const [search, body, output, empty, range, previous, next] = [
  "input", "tbody", "output", ".empty", ".range", "[name=previous]", "[name=next]",
].map((selector) => card.querySelector(selector));

const hold = new Hold(body, 30_000);
const buttonsOf = new WeakMap();
let [offset, latestRequest, typing] = [0, 0, 0];
let mustScroll = false;

async function load() {
  const request = ++latestRequest;
  const query = search.value.trim();
  const wasHeld = hold.isActive && body.rows.length > 0;
  const shown = () => [...body.rows].map((row) => ["named", row.dataset.key]);
  const found = await get("sites", wasHeld ? shown() : { search: query, limit: PAGE_SIZE + 1, offset });
  if (request !== latestRequest) return;
  if (wasHeld) return showRows(found);
  if (hold.isActive && body.rows.length) return load();
  if (!found.length && offset) return turnTo(0);
  const sites = found.slice(0, PAGE_SIZE);
  showRows(sites);
  empty.hidden = sites.length > 0;
  write(empty, query ? `No domain matches “${query}”.` : "No domains yet. Add a seed below.");
  write(range, sites.length ? `${count(offset + 1)}–${count(offset + sites.length)}` : "");
  previous.disabled = offset === 0;
  next.disabled = found.length <= PAGE_SIZE;
  if (mustScroll) card.scrollIntoView();
  mustScroll = false;
}

function showRows(sites) {
  setHeights();
  syncChildren(body, sites, { key: (site) => site.domain, create, update });
}

/** While rows are held, a remark that grows or shrinks must not move those below it either. */
function setHeights() {
  for (const name of body.querySelectorAll(".name > div")) {
    name.style.height = hold.isActive ? name.style.height || `${name.getBoundingClientRect().height}px` : "";
  }
}

function create({ domain }) {
  const own = (list) => addressOf({ view: "domain", domain, list });
  const minor = "number minor";
  const row = namedRow(link(own(), domain), "", "number queued", minor, minor, "number failed", minor, minor, "");
  const buttons = new SiteButtons((site) => {
    latestRequest++; // a list that is on its way may be from before the change
    setHeights();
    update(row, site);
  });
  row.cells[1].append(badge("", "quiet"));
  row.cells[2].append(link(own("queued")));
  row.cells[5].append(link(own("failed")));
  row.lastChild.append(...buttons.nodes);
  buttonsOf.set(row, buttons);
  return row;
}

function update(row, site) {
  const [name, state, queued, requests, errors, failed, latency, due] = row.cells;
  const remark = [...overrides(site), lastError(site)].filter(Boolean).join(" · ");
  write(name.querySelector("small"), remark, isTroubled(site) ? "bad" : "quiet");
  writeState(state.firstChild, site);
  write(queued.firstChild, count(site.queued));
  write(requests, count(site.requests));
  write(errors, count(site.errors), site.errors ? "bad" : "quiet");
  write(failed.firstChild, count(site.failed), site.failed ? "bad" : "quiet");
  write(latency, duration(site.latency && site.latency / 1000));
  write(due, nextRequest(site));
  buttonsOf.get(row).show(site);
}

function turnTo(newOffset) {
  offset = Math.max(0, newOffset);
  if (!route().view) amend({ search: search.value.trim(), offset });
  hold.release();
  output.replaceChildren();
  return attempt(output, "", load);
}

search.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(() => turnTo(0), 200);
});
previous.addEventListener("click", () => turnTo(offset - PAGE_SIZE));
next.addEventListener("click", () => turnTo(offset + PAGE_SIZE));

export const sites = {
  enter(keys) {
    search.value = keys.search ?? "";
    offset = Math.max(0, parseInt(keys.offset) || 0);
    mustScroll = keys.at === "domains";
    amend({ at: null });
    hold.release();
  },
  load,
};
