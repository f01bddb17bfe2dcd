// The dialog that sets one domain's limits.

import { post } from "./api.js";
import { onSubmit, write } from "./dom.js";

const LIMITS = ["limitation", "interval", "parallelism", "delay"];
const DURATIONS = ["interval", "delay"];

const dialog = document.querySelector("#limits");
const form = dialog.querySelector("form");
let editing;

export function editLimits({ domain, overrides }, onSaved) {
  editing = { domain, onSaved };
  write(form.querySelector("h2"), `Limits for ${domain}`);
  write(form.querySelector("output"), "");
  for (const name of LIMITS) {
    const unit = DURATIONS.includes(name) && typeof overrides[name] === "number" ? "s" : "";
    form.elements[name].value = `${overrides[name] ?? ""}${unit}`;
  }
  dialog.showModal();
}

onSubmit(form, async (fields) => {
  const { domain, onSaved } = editing;
  const given = LIMITS.map((name) => [name, fields[name].value.trim()]).filter(([, text]) => text);
  onSaved(await post("limits", { domain, limits: Object.fromEntries(given) }));
  dialog.close();
});
form.elements.cancel.addEventListener("click", () => dialog.close());
