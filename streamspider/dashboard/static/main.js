// Polls the server, and chooses between the board, an error and the sign-in form.

import { Unauthorized, get, hasToken, keepToken } from "./api.js";
import { onSubmit, write } from "./dom.js";
import { showCrawl, showOffline, showPlots } from "./overview.js";
import { refreshRules } from "./rules.js";
import { showOutcomes, showProxies, showWorkers } from "./side.js";
import { refreshSites } from "./sites.js";
import "./urls.js";

const POLL = 2000;
const THEME = "streamspider.theme";
const [board, banner, signIn, spans] = ["board", "banner", "sign-in", "spans"].map((id) =>
  document.getElementById(id),
);
let timer;
let latestPoll = 0;

async function poll() {
  clearTimeout(timer);
  const number = ++latestPoll;
  try {
    const overview = await get("overview", { span: spans.querySelector(":checked").value });
    if (number === latestPoll) await show(overview);
  } catch (error) {
    if (error instanceof Unauthorized) return askForToken();
    showProblem(error.message);
  }
  if (number === latestPoll && !document.hidden) timer = setTimeout(poll, POLL);
}

async function show({ status, problem, points, reasons }) {
  signIn.hidden = true;
  if (status) {
    board.hidden = false;
    showCrawl(status);
    showPlots(status, points);
    showWorkers(status);
    showProxies(status);
    showOutcomes(status, reasons);
  }
  if (problem) return showProblem(problem);
  await Promise.all([refreshSites(status.time), refreshRules()]);
  banner.hidden = true;
  board.classList.remove("stale");
}

function showProblem(text) {
  write(banner, `${text} Trying again…`);
  banner.hidden = false;
  board.classList.add("stale");
  showOffline("No data", "bad");
}

function askForToken() {
  [board.hidden, banner.hidden, signIn.hidden] = [true, true, false];
  showOffline("Locked", "quiet");
  write(signIn.querySelector("output"), hasToken() ? "That token is wrong." : "", "bad");
  signIn.elements.token.focus();
}

/** A link may carry the token after "#token=", which browsers send to no server. */
function start() {
  if (location.hash.startsWith("#token=")) {
    // Tokens in base64 have plus signs, which a query reads as spaces.
    keepToken(new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token"));
    history.replaceState(null, "", location.pathname);
  }
  poll();
}

const root = document.documentElement;
root.dataset.theme = localStorage.getItem(THEME) ?? "";
document.getElementById("theme").addEventListener("click", () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = system === "dark" ? "light" : "dark";
  root.dataset.theme = root.dataset.theme === other ? "" : other;
  localStorage.setItem(THEME, root.dataset.theme);
});

onSubmit(signIn, async ({ token }) => {
  keepToken(token.value);
  token.value = "";
  await poll();
});
spans.addEventListener("change", poll);
document.addEventListener("visibilitychange", () => document.hidden || poll());
window.addEventListener("hashchange", start);
start();
