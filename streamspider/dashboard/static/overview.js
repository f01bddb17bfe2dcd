// The top of the page: the crawl's totals and its plots.

import { element, link, prose, render, syncChildren, write } from "./dom.js";
import { count, large, rate } from "./format.js";
import { Plot } from "./plot.js";
import { addressOf } from "./route.js";

const byId = (id) => document.getElementById(id);

const throughput = new Plot(byId("throughput"), {
  series: [
    { key: "pages", label: "pages/s", tone: "good" },
    { key: "requests", label: "requests/s", tone: "quiet" },
  ],
  format: rate,
  leastTop: 1,
});
const queue = new Plot(byId("queue"), {
  series: [
    { key: "queued", label: "queued", tone: "info" },
    { key: "retrying", label: "retrying", tone: "warn" },
  ],
  format: count,
  leastTop: 4,
});
const errors = new Plot(byId("errors"), {
  series: [
    { key: "errors", label: "errors/s", tone: "bad" },
    { key: "failures", label: "failed URLs/s", tone: "warn" },
  ],
  format: rate,
  leastTop: 1,
});

const list = (name) => addressOf({ view: "urls", list: name });
const TOTALS = [
  ["pages", "Pages", () => list("pages")],
  ["seen", "URLs seen", () => list("seen")],
  ["domains", "Domains", () => addressOf({ at: "domains" })],
  ["fetching", "Being fetched", () => list("fetching")],
  ["scheduled", "Scheduled", () => list("scheduled")],
  ["failed", "Failed URLs", () => list("failed")],
];
const PACE_LIFETIME = 60_000;
let pace = { text: "", time: 0 };

function showTotals(status) {
  syncChildren(byId("totals"), TOTALS, {
    key: ([key]) => key,
    create: ([, , address]) => link(address(), element("span"), element("strong")),
    update(tile, [key, label]) {
      const isOrphaned = key === "fetching" && status.fetching && !status.workers.length;
      write(tile.firstChild, isOrphaned ? "Left by dead workers" : label);
      write(tile.lastChild, large(status[key]));
    },
  });
}

function showPlots(status, points) {
  const waiting = status.queued === 1 ? "URL waiting" : "URLs waiting";
  const isErring = points.slice(-8).some((point) => point.errors);
  throughput.headline(rate(status.rate), "pages a second", list("pages"));
  queue.headline(large(status.queued), waiting, list("queued"));
  errors.headline(large(status.errors), "so far", list("errors"), isErring ? "bad" : "quiet");
  for (const plot of [throughput, queue, errors]) plot.show(points, status.time);
}

/** A slow crawl is waiting at one poll and fetching at the next, so the last reason stays a while. */
function showPace({ waiting, health, time }) {
  const isRunning = ["crawling", "degraded"].includes(health.state);
  if (waiting || !isRunning || time > pace.time + PACE_LIFETIME) {
    pace = { text: isRunning ? waiting.replace(/^Waiting( for \w+)?: /, "") : "", time };
  }
  render(byId("pace"), pace.text, prose);
}

export const overview = {
  show({ status, points }) {
    showTotals(status);
    showPlots(status, points);
    showPace(status);
  },
};
