// The dialog that overrides one domain's limits.

import { answer, attempt, say } from "./acting.js";
import { change, get } from "./api.js";
import { prose, write } from "./dom.js";
import { counted, rate } from "./format.js";

export const LIMITS = ["limitation", "interval", "parallelism", "delay"];
const DURATIONS = ["interval", "delay"];
const UNITS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };

const dialog = document.querySelector("#limits");
const [form, boxes, output, effect] = ["form", "fieldset", "output", ".effect"].map((selector) =>
  dialog.querySelector(selector),
);
let editing; // stands for one opening of the dialog, so that a late answer leaves the next alone

/** As a crawl file has it. The server gives durations in seconds. */
export function written(name, value) {
  if (!DURATIONS.includes(name)) return String(value);
  let [left, text] = [Math.round(value * 1000), ""];
  for (const [unit, size] of Object.entries(UNITS)) {
    if (left >= size) text += `${Math.floor(left / size)}${unit}`;
    left %= size;
  }
  return text || "0s";
}

/** Only to foretell the effect: NaN for a spelling that it leaves to the server. */
function parsed(text) {
  if (!/^([\d.]+ *(ms|[dhms]) *)+$/.test(text)) return Number(text);
  const parts = [...text.matchAll(/([\d.]+) *(ms|[dhms])/g)];
  return parts.reduce((seconds, [, amount, unit]) => seconds + (amount * UNITS[unit]) / 1000, 0);
}

function mostPerSecond({ limitation, interval, delay }) {
  return Math.min(limitation < 0 ? Infinity : limitation / interval, 1 / Math.max(delay, editing.crawlDelay));
}

export function inWords({ limitation, interval, parallelism, delay }) {
  const window = `at most ${counted(limitation, "request")} in ${written("interval", interval)}`;
  const gap = delay ? [`${written("delay", delay)} apart`] : [];
  return [limitation < 0 ? "any number of requests" : window, `${parallelism} at once`, ...gap].join(", ");
}

function showEffect() {
  const { base, own } = editing;
  const typed = LIMITS.map((name) => [name, form.elements[name].value.trim()]).filter(([, text]) => text);
  const [before, after] = [{ ...base, ...own }, { ...base }];
  for (const [name, text] of typed) after[name] = parsed(text);
  const factor = mostPerSecond(after) / mostPerSecond(before);
  const times = Math.max(factor, 1 / factor);
  const amount = Number.isFinite(times) ? `${rate(times).replace(/\.0$/, "")} times ` : "";
  const pace = times > 1.05 ? ` That is ${amount}${factor > 1 ? "faster" : "slower"}.` : "";
  const isTold = LIMITS.some((name) => after[name] !== before[name]) && !Object.values(after).some(Number.isNaN);
  const robots = editing.crawlDelay ? ` Its robots.txt adds a Crawl-delay of ${written("delay", editing.crawlDelay)}.` : "";
  write(effect.firstElementChild, `In force: ${inWords(before)}.${robots}`);
  write(effect.lastElementChild, isTold ? `After saving: ${inWords(after)}.${pace}` : "", factor > 1.05 && "warn");
}

/** The result is told beside `anchor`, and `onSaved` gets the domain's new status. */
export function editLimits(domain, anchor, onSaved) {
  const opened = (editing = { domain, anchor, onSaved });
  write(form.querySelector("h2"), `Limits for ${domain}`);
  form.reset();
  for (const line of effect.children) write(line, "");
  for (const name of LIMITS) form.elements[name].placeholder = "";
  setEnabled(false);
  dialog.showModal();
  attempt(output, "Reading its limits", async () => {
    const { site, rules, origins } = await get("domain", { domain });
    if (opened !== editing) return;
    Object.assign(editing, { base: rules[0].limits, own: site.overrides, crawlDelay: origins[0]?.crawl_delay ?? 0 });
    for (const name of LIMITS) {
      form.elements[name].placeholder = written(name, editing.base[name]);
      form.elements[name].value = shownAtFirst(name);
    }
    const others = rules.slice(1).filter((rule) => inWords(rule.limits) !== inWords(editing.base));
    write(output, others.map((rule) => `Under ${rule.pattern || "the defaults"}: ${inWords(rule.limits)}.`).join(" "));
    showEffect();
    setEnabled(true);
    form.elements.limitation.focus();
  });
}

const shownAtFirst = (name) => (name in editing.own ? written(name, editing.own[name]) : "");

function setEnabled(isEnabled) {
  for (const node of [boxes, form.elements.clear, form.elements.save]) node.disabled = !isEnabled;
}

async function save(limits) {
  const opened = editing;
  const isOpen = () => opened === editing && dialog.open;
  if (!Object.keys(limits).length) return dialog.close();
  answer(output, "quiet", "Saving…");
  setEnabled(false);
  try {
    opened.onSaved(await change("limits", { domain: opened.domain, limits }));
    if (isOpen()) dialog.close();
    say(opened.anchor, `Saved the limits of ${opened.domain}.`, "good");
  } catch (error) {
    const failure = `Saving the limits of ${opened.domain} failed. ${error.message}`;
    if (!isOpen()) return say(opened.anchor, failure, "bad");
    answer(output, "bad", ...prose(error.message));
    setEnabled(true);
    form.elements.save.focus();
  }
}

// Only what was edited is sent, as someone else may have set another limit meanwhile.
form.addEventListener("submit", (event) => {
  event.preventDefault();
  const typed = LIMITS.map((name) => [name, form.elements[name].value.trim()]);
  const edited = typed.filter(([name, text]) => text !== shownAtFirst(name));
  save(Object.fromEntries(edited.map(([name, text]) => [name, text || null])));
});
form.elements.clear.addEventListener("click", () =>
  save(Object.fromEntries(LIMITS.map((name) => [name, null]))),
);
form.elements.cancel.addEventListener("click", () => dialog.close());
form.addEventListener("input", showEffect);
