// The URLs behind a number, of the crawl or of one domain; and the latest pages.

import { onClick } from "./acting.js";
import { change, get, serverTime } from "./api.js";
import { badge, element, link, prose, render, syncChildren, write } from "./dom.js";
import { STATE_TONES, counted, relative, words } from "./format.js";
import { Hold } from "./hold.js";
import { addressOf, route } from "./route.js";

const LISTS = {
  pages: ["Pages", "The latest that were published. In a fast crawl, these are a sample."],
  seen: ["Recent", "The latest URLs that were dealt with."],
  failed: ["Failed", "The latest URLs that were given up."],
  errors: ["Errors", "The latest requests that went wrong. Their URLs may be tried again."],
  fetching: ["Being fetched", "URLs that a worker holds now."],
  queued: ["Queued", "Some of the URLs that are next in line."],
  retrying: ["Retrying", "URLs that wait to be tried again, the soonest first."],
  scheduled: ["Scheduled", "URLs that wait for their time, the soonest first."],
  parked: ["Parked", "Some URLs of the sites that have failed for longer than `give_up`."],
};
const OF_DOMAIN = ["seen", "failed", "queued", "parked"];
const TONES = { new: "good", changed: "info", unchanged: "quiet", error: "bad", parked: "bad", retrying: "warn" };
const REMOVALS = ["gone", "withdrawn", "moved"];
const PUBLISHED = ["new", "changed", "unchanged", "fetched"];

function requeued({ queued, scheduled, seen, rejections }, status) {
  const taken = queued + scheduled + seen;
  if (!taken && rejections.length) throw new Error(`The rules refuse it now: ${rejections[0].explanation}.`);
  if (!taken) return "Nothing is on the list of failures any more.";
  return `Queued ${counted(taken, "URL")} again.${idleness(status)}`;
}

const idleness = (status) => (status.workers.length ? "" : " No worker is running.");

class UrlList {
  #found;

  constructor(card) {
    [this.list, this.empty] = [card.querySelector(".urls"), card.querySelector(".empty")];
    this.hold = new Hold(this.list, 5000);
  }

  clear() {
    this.list.replaceChildren();
    this.hold.release();
    this.empty.hidden = true;
  }

  /** `found` is the overview. */
  show(rows, found, arePages) {
    this.#found = found;
    if (this.hold.isActive && this.list.children.length) return;
    this.empty.hidden = rows.length > 0;
    syncChildren(this.list, rows, {
      key: (row) => [row.url, row.label, row.time, row.note].join(" "),
      create: (row) => this.#item(row, arePages),
      update: (item, { time }) => write(item.querySelector("time"), time ? relative(time, serverTime()) : ""),
    });
  }

  #item({ url, shown, label, note, found_on, domain, fingerprint }, isPage) {
    const state = isPage ? null : this.#found.reasons[label]?.state;
    const tone = REMOVALS.includes(label) ? "warn" : (TONES[label] ?? STATE_TONES[state] ?? "info");
    // A project's own spider has items, which the crawl never sees. "…" ends a URL that was cut.
    const hasPage = isPage || (PUBLISHED.includes(label) && this.#found.status.pages > 0);
    const address = addressOf(hasPage ? { view: "page", url } : { why: url });
    const isWhole = url && (isPage || !url.endsWith("…"));
    const about = element(
      "div",
      {},
      isWhole ? link(address, shown) : element("span", {}, shown || "A link that was not read as a URL"),
      ...(note ? [element("small", { "data-tone": isPage ? "plain" : "bad" }, note)] : []),
      ...(found_on && !isPage ? [element("small", {}, `found on ${found_on}`)] : []),
    );
    const button = state === "failed" ? this.#retry(url, fingerprint) : label === "parked" ? this.#probe(domain) : "";
    return element("li", {}, badge(words(label), tone), about, element("time"), button);
  }

  #retry(url, fingerprint) {
    return onClick(element("button", { "aria-label": `Try again: ${url}` }, "Try again"), async (pending) => {
      pending("Queueing it");
      return requeued(await change("retry", { fingerprint }), this.#found.status);
    });
  }

  #probe(domain) {
    return onClick(element("button", { "aria-label": `Try now: ${domain}` }, "Try now"), async (pending) => {
      pending(`Waking ${domain}`);
      if ((await change("probe", { domain })).paused) return `${domain} will be tried once it is resumed.`;
      return `${domain} is next in line again.${idleness(this.#found.status)}`;
    });
  }
}

const card = document.querySelector("#urls");
const retryAll = card.querySelector("[name=retry]");
const [urls, pages] = [new UrlList(card), new UrlList(document.querySelector("#pages"))];
let status;

function chosen() {
  const { view, domain, list = "seen" } = route();
  return { list, domain: view === "domain" ? (domain ?? "") : "" };
}

/** A count goes on after its URLs have left the list. */
function whyEmpty(list, { status, reasons }) {
  if (reasons[list]?.state === "failed" && status.reasons[list]) return "All of these have been tried again since.";
  const isOfJournal = ["pages", "seen", "errors"].includes(list) || status.reasons[list];
  return isOfJournal ? "None lately. Only the latest are kept, and none while Redis is short of memory." : "There are none.";
}

onClick(retryAll, async (pending) => {
  pending("Queueing them");
  return requeued(await change("retry", chosen()), status);
});

export const listView = {
  enter({ view, domain }) {
    urls.clear();
    const { list } = chosen();
    const names = view === "domain" ? OF_DOMAIN : Object.keys(LISTS);
    card.querySelector("nav").replaceChildren(
      ...names.map((name) => {
        const tab = link(addressOf({ view, domain, list: name }), LISTS[name][0]);
        return Object.assign(tab, { ariaCurrent: name === list ? "page" : null });
      }),
    );
    // To find a domain's queues, Redis has to search all origins.
    this.every = view === "domain" && ["queued", "parked"].includes(list) ? 5000 : 0;
    retryAll.hidden = true;
  },
  show(found) {
    const { list } = chosen();
    const outcome = `The latest of these: ${found.reasons[list]?.meaning ?? "unknown"}.`;
    const [title, hint] = Object.hasOwn(LISTS, list) ? LISTS[list] : [`Outcome: ${words(list)}`, outcome];
    write(card.querySelector("h2"), title);
    write(urls.empty, whyEmpty(list, found));
    render(card.querySelector(".hint"), hint, prose);
    status = found.status;
  },
  async load(found) {
    const { list } = chosen();
    const rows = await get("urls", chosen());
    urls.show(rows, found, list === "pages");
    retryAll.hidden = !rows.length || !(list === "failed" || found.reasons[list]?.state === "failed");
  },
};

export const latestPages = {
  async load(found) {
    document.querySelector("#pages header a").href = addressOf({ view: "urls", list: "pages" });
    pages.show((await get("urls", { list: "pages" })).slice(0, 8), found, true);
  },
};
