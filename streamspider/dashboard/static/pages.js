// One published page, and the search of them all. What was crawled is only ever shown as text.

import { ask, get } from "./api.js";
import { element, facts, link, write } from "./dom.js";
import { moment } from "./format.js";
import { addressOf, amend, route } from "./route.js";

const card = document.querySelector("#page");
const [tabs, body, hint] = ["fieldset", "pre", ".hint"].map((selector) => card.querySelector(selector));
const box = document.querySelector("#search-box");
const hits = document.querySelector("#hits");
let shown;

function showPart() {
  const part = tabs.querySelector(":checked").value;
  const { text, markdown, ...rest } = shown.message;
  const value = { text, markdown, fields: rest.fields, message: rest }[part];
  const written = typeof value === "string" ? value : (JSON.stringify(value, null, 2) ?? "");
  const notes = [
    !written && `This message has no ${part}.`,
    shown.made.includes(part) && "Made here from its HTML: consumers got no such field.",
    shown.is_cut && "Only the start of this page is shown.",
  ];
  write(hint, notes.filter(Boolean).join(" "));
  write(body, written);
  body.hidden = !written;
}

tabs.addEventListener("change", (event) => {
  amend({ part: event.target.value });
  showPart();
});

export const pageView = {
  every: Infinity,
  enter({ url, part }) {
    const inputs = [...tabs.elements];
    (inputs.find((input) => input.value === part) ?? inputs[0]).checked = true;
    write(card.querySelector("h2"), url || "No page is named");
    card.querySelector("header a").href = addressOf({ why: url });
    card.querySelector(".content").hidden = true;
  },
  async load() {
    shown = await ask("page", { url: route().url ?? "" });
    const { title, event, time, status, language, found_on, reason, moved_to } = shown.message;
    const pairs = [
      ["URL", shown.shown],
      ["Event", [event, reason, moved_to].filter(Boolean).join(": ")],
      ["Fetched", moment(time)],
      ["Status", status || null],
      ["Language", language],
      ["Found on", found_on],
    ];
    write(card.querySelector("h2"), String(title || shown.shown));
    card.querySelector(".facts").replaceChildren(...facts(pairs));
    card.querySelector(".content").hidden = false;
    showPart();
  },
};

export function offerSearch(isOffered) {
  box.firstElementChild.hidden = !isOffered;
}

box.firstElementChild.addEventListener("submit", (event) => {
  event.preventDefault();
  location.hash = addressOf({ view: "search", words: event.target.elements.words.value.trim() });
});

export const searchBox = {
  enter({ view, words }) {
    box.querySelector("input").value = words ?? "";
    if (view === "search") offerSearch(true);
  },
};

function hit({ url, shown, title, snippet }) {
  const marked = snippet.map((part, n) => (n % 2 ? element("mark", {}, part) : part));
  const heading = link(addressOf({ view: "page", url }), title || shown);
  return element("li", {}, heading, element("small", {}, shown), element("p", {}, ...marked));
}

export const searchView = {
  every: Infinity,
  enter() {
    hits.querySelector("ol").replaceChildren();
    hits.querySelector(".empty").hidden = true;
  },
  async load() {
    const found = await get("search", { words: route().words ?? "" });
    hits.querySelector("ol").replaceChildren(...found.map(hit));
    hits.querySelector(".empty").hidden = found.length > 0;
  },
};
