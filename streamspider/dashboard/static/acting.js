// Runs what the user asks for, once, and shows there that it is pending and how it went.

import { Abandoned } from "./api.js";
import { element, prose } from "./dom.js";
import { clock } from "./format.js";

const DOUBLE_CLICK = 700;
const LIFETIMES = { quiet: 60_000, good: 4000, bad: 60_000 };
const notes = document.getElementById("notes");
const noteOf = new WeakMap();

const stamp = () => element("time", {}, clock(Date.now()));

/** The button keeps the focus, but takes no click until `work` is done and a double click over. */
export async function exclusively(button, work) {
  if (button.ariaDisabled) return;
  button.ariaDisabled = button.ariaBusy = "true";
  const pause = new Promise((resolve) => setTimeout(resolve, DOUBLE_CLICK));
  try {
    await work();
  } finally {
    button.ariaBusy = null;
    await pause;
    button.ariaDisabled = null;
  }
}

/** A note beside the button, or at the foot of the window if that is out of sight. It moves nothing. */
export function say(button, text, tone) {
  noteOf.get(button)?.remove();
  const note = element("p", { "data-tone": tone }, ...prose(text), " ", stamp());
  const { top, left, bottom, height } = button.getBoundingClientRect();
  if (height && top > 0 && bottom < innerHeight) {
    const hasRoomBeside = left > 500;
    note.className = hasRoomBeside ? "beside" : "above";
    note.style.top = `${hasRoomBeside ? top + height / 2 : top}px`;
    if (hasRoomBeside) note.style.right = `${document.documentElement.clientWidth - left}px`;
  }
  note.addEventListener("click", () => note.remove());
  setTimeout(() => note.remove(), LIFETIMES[tone]);
  noteOf.set(button, note);
  notes.append(note);
}

/** `action` is given a function to say what is pending, and returns what has been done. */
export function onClick(button, action) {
  button.addEventListener("click", () => exclusively(button, async () => {
    let pending = "";
    try {
      say(button, await action((text) => say(button, `${(pending = text)}…`, "quiet")), "good");
    } catch (error) {
      say(button, `${pending} failed. ${error.message}`, "bad");
    }
  }));
  return button;
}

/** Puts an answer into a form's <output>, with the time. */
export function answer(output, tone, ...children) {
  output.replaceChildren(element("div", { class: "answer", "data-tone": tone }, stamp(), ...children));
}

/** Shows in `output` that `work` is pending, and its error. What was typed stays. */
export async function attempt(output, pending, work) {
  if (pending) answer(output, "quiet", `${pending}…`);
  try {
    await work();
  } catch (error) {
    if (error instanceof Abandoned) output.replaceChildren();
    else answer(output, "bad", ...prose(error.message));
  }
}
