// The form that adds seeds.

import { answer, attempt, exclusively } from "./acting.js";
import { change } from "./api.js";
import { badge, element, prose } from "./dom.js";
import { count } from "./format.js";

const MOST_LISTED = 50;
const form = document.querySelector("#add");
const output = form.querySelector("output");

/** A sentence for each line that was not taken, in the order of the lines. */
function remarks({ warnings, rejections, rejected, hosts }, lines) {
  const lineOf = (text) => Number(text.match(/^Line (\d+)/)?.[1] ?? Infinity);
  const refusals = rejections
    .slice(0, MOST_LISTED)
    .map(({ url, explanation }, n) => `${lines[n] ? `Line ${lines[n]}: ` : ""}${url}: ${explanation}`);
  const faults = warnings.map((warning) => warning.replace(/^The list, l/, "L"));
  return [
    ...[...faults, ...refusals].sort((a, b) => lineOf(a) - lineOf(b)),
    rejected > MOST_LISTED && `${count(rejected - MOST_LISTED)} more were rejected.`,
    hosts.length && `The whitelist now has all of ${hosts.slice(0, 5).join(", ")}${hosts[5] ? " and more" : ""}.`,
  ].filter(Boolean);
}

async function add({ urls, priority, force }) {
  const sent = urls.value;
  const { added, lines } = await change("add", {
    urls: sent,
    priority: priority.value === "" ? null : priority.valueAsNumber,
    force: force.checked,
  });
  const counts = [
    [added.queued, "queued", "good"],
    [added.scheduled, "scheduled", "info"],
    [added.seen, "already seen", "quiet"],
    [added.rejected, "rejected", "warn"],
  ];
  const badges = counts.filter(([n]) => n).map(([n, label, tone]) => badge(`${count(n)} ${label}`, tone));
  const items = remarks(added, lines).map((text) => element("li", {}, ...prose(text)));
  answer(output, "plain", element("p", {}, ...badges), element("ul", {}, ...items));
  // Otherwise the text is likely to be mended and sent again, and the answer names its lines.
  if (!(added.rejected || added.seen || added.warnings.length) && urls.value === sent) urls.value = "";
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  exclusively(form.elements.add, async () => {
    await attempt(output, "Adding", () => add(form.elements));
    output.scrollIntoView({ block: "nearest" });
  });
});
// A second click must not even ask for the text that the first has taken.
form.elements.add.addEventListener("click", (event) => event.target.ariaDisabled && event.preventDefault());
