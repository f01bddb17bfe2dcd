// Numbers and times as people read them.

const NOTHING = "–";
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const UNITS = [["d", 86400], ["h", 3600], ["min", 60]];

export const count = (number) => (number == null ? NOTHING : whole.format(number));
export const compact = (number) => short.format(number);
export const large = (number) => (number >= 1e7 ? compact(number) : count(number));
export const words = (label) => label.replaceAll("_", " ");

export function rate(number) {
  if (number == null) return NOTHING;
  if (number === 0 || number >= 100) return count(number);
  return number < 0.1 ? number.toPrecision(1) : number.toFixed(1);
}

export function duration(seconds) {
  if (seconds == null) return NOTHING;
  if (seconds < 1) return `${Math.round(Math.max(0, seconds) * 1000)} ms`;
  const [unit, size] = UNITS.find(([, size]) => seconds >= 2 * size) ?? ["s", 1];
  const amount = seconds / size;
  return `${amount < 10 ? Number(amount.toFixed(1)) : count(amount)} ${unit}`;
}

/** How far `time` lies from `now`, to the second. */
export function relative(time, now) {
  const seconds = Math.round((time - now) / 1000);
  if (!seconds) return "now";
  return seconds > 0 ? `in ${duration(seconds)}` : `${duration(-seconds)} ago`;
}

export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export function clock(time, withSeconds = true) {
  return new Date(time).toTimeString().slice(0, withSeconds ? 8 : 5);
}

export function moment(time) {
  if (time == null) return null;
  if (Number.isNaN(new Date(time).getTime())) return "never";
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
}

/** A setting's value, much as a crawl file has it. */
export function setting(value) {
  if (value === null) return "unset";
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

export function settings(values) {
  return Object.entries(values).map(([key, value]) => `${key} ${setting(value)}`).join(" · ");
}

export const STATE_TONES = {
  done: "good", queued: "info", fetching: "info", rejected: "warn", failed: "bad", unknown: "quiet",
};
