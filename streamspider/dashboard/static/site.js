// How one domain is shown and steered, in the table and in its own view alike.

import { onClick } from "./acting.js";
import { change, serverTime } from "./api.js";
import { element, write } from "./dom.js";
import { count, relative, words } from "./format.js";
import { editLimits, written } from "./limits.js";

const TONES = { fetching: "good", waiting: "info", paused: "warn", failing: "bad", parked: "bad" };
const OLD_NEWS = 3_600_000;

export function writeState(badge, site) {
  const isBlocking = site.blocking && !site.paused;
  write(badge, isBlocking ? "blocking us" : site.state, TONES[site.state] ?? "quiet");
}

export const isTroubled = (site) => TONES[site.state] === "bad" || site.waiting_for === "login_refused";

/** Its last error, with its age. An old one of a domain that is well again is left out. */
export function lastError(site) {
  if (!site.error || (!isTroubled(site) && !(site.error_time > serverTime() - OLD_NEWS))) return "";
  return site.error_time ? `${site.error} (${relative(site.error_time, serverTime())})` : site.error;
}

export function overrides(site) {
  return Object.entries(site.overrides).map(([name, value]) => `${name} ${written(name, value)}`);
}

export function nextRequest(site) {
  if (site.next_request != null) return relative(Math.max(site.next_request, serverTime()), serverTime());
  if (site.open) return `${count(site.open)} open`;
  return site.waiting_for && !site.paused ? words(site.waiting_for) : "–";
}

/** Pause or Resume, and Limits. `onChange` gets the domain's new status. */
export class SiteButtons {
  #site;

  constructor(onChange) {
    const toggle = onClick(element("button"), async (pending) => {
      const { domain, paused } = this.#site;
      pending(`${paused ? "Resuming" : "Pausing"} ${domain}`);
      onChange(await change(paused ? "resume" : "pause", { domain }));
      return `${paused ? "Resumed" : "Paused"} ${domain}.`;
    });
    const limits = element("button", {}, "Limits");
    limits.addEventListener("click", () => editLimits(this.#site.domain, toggle, onChange));
    this.nodes = [toggle, limits];
  }

  show(site) {
    this.#site = site;
    write(this.nodes[0], site.paused ? "Resume" : "Pause");
    for (const button of this.nodes) button.ariaLabel = `${button.textContent} ${site.domain}`;
  }
}
