// The dialog that sets one domain's limits.

import { post } from "./api.js";
import { onSubmit, write } from "./dom.js";

const LIMITS = ["limitation", "interval", "parallelism", "delay"];
const DURATIONS = ["interval", "delay"];

const dialog = document.querySelector("#limits");
const form = dialog.querySelector("form");
let editing;

/** The server gives durations in seconds. */
export function withUnits(overrides) {
  const written = ([name, value]) => [name, DURATIONS.includes(name) ? `${value}s` : value];
  return Object.fromEntries(Object.entries(overrides).map(written));
}

export function editLimits({ domain, overrides }, onSaved) {
  editing = { domain, onSaved };
  write(form.querySelector("h2"), `Limits for ${domain}`);
  write(form.querySelector("output"), "");
  const written = withUnits(overrides);
  for (const name of LIMITS) form.elements[name].value = written[name] ?? "";
  dialog.showModal();
}

onSubmit(form, async (fields) => {
  const { domain, onSaved } = editing;
  const given = LIMITS.map((name) => [name, fields[name].value.trim()]).filter(([, text]) => text);
  onSaved(await post("limits", { domain, limits: Object.fromEntries(given) }));
  dialog.close();
});
form.elements.cancel.addEventListener("click", () => dialog.close());
