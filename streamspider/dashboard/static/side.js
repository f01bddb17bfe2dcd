// Beside the domains: workers, proxies, and what became of the URLs.

import { badge, element, link, namedRow, prose, syncChildren, write } from "./dom.js";
import { STATE_TONES, count, duration, rate, words } from "./format.js";
import { addressOf } from "./route.js";

const PROXY_TONES = { good: "good", dead: "bad" };

function showWorkers({ name, time, workers }) {
  const card = document.querySelector("#workers");
  card.querySelector(".scroll").hidden = !workers.length;
  card.querySelector(".empty").hidden = workers.length > 0;
  write(card.querySelector("code"), `streamspider crawl --name ${name}`);
  syncChildren(card.querySelector("tbody"), workers, {
    key: (worker) => worker.id,
    create: (worker) => namedRow(element("span", {}, worker.id), ...Array(4).fill("number")),
    update(row, worker) {
      write(row.querySelector("small"), worker.trouble ?? "", "bad");
      const up = duration(Math.max(1, Math.round((time - worker.started) / 1000)));
      [count(worker.pages), rate(worker.rate), count(worker.downloads), up].forEach((text, n) =>
        write(row.cells[n + 1], text),
      );
    },
  });
}

function showProxies({ proxies }) {
  const card = document.querySelector("#proxies");
  card.hidden = !proxies.length;
  syncChildren(card.querySelector("tbody"), proxies, {
    key: (proxy) => proxy.name,
    create(proxy) {
      const row = namedRow(element("span", {}, proxy.name), "", "number", "number");
      row.cells[1].append(badge("", "quiet"));
      return row;
    },
    update(row, proxy) {
      write(row.cells[1].firstChild, proxy.state, PROXY_TONES[proxy.state] ?? "quiet");
      write(row.cells[2], count(proxy.requests));
      write(row.cells[3], count(proxy.failures), proxy.failures ? "bad" : "quiet");
    },
  });
}

/** `glossary` gives each reason's state and meaning. */
function showOutcomes({ reasons }, glossary) {
  const card = document.querySelector("#outcomes");
  const tallies = Object.entries(reasons).filter(([, n]) => n > 0).sort((a, b) => b[1] - a[1]);
  card.querySelector(".empty").hidden = tallies.length > 0;
  syncChildren(card.querySelector("ul"), tallies, {
    key: ([label]) => label,
    create([label]) {
      const { state, meaning = "" } = glossary[label] ?? {};
      return element(
        "li",
        { "data-tone": STATE_TONES[state] ?? "quiet" },
        link(addressOf({ view: "urls", list: label }), words(label)),
        element("small", {}, ...prose(meaning)),
        element("span", { class: "number" }),
        element("div", { class: "track" }, element("div", { class: "fill" })),
      );
    },
    update(item, [, number]) {
      item.querySelector(".fill").style.width = `${(100 * number) / tallies[0][1]}%`;
      write(item.querySelector(".number"), count(number));
    },
  });
}

export const side = {
  show({ status, reasons }) {
    showWorkers(status);
    showProxies(status);
    showOutcomes(status, reasons);
  },
};
