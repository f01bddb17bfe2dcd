// The two forms about URLs: "why?", and adding seeds.

import { post } from "./api.js";
import { badge, element, facts, onSubmit } from "./dom.js";
import { count, moment, words } from "./format.js";
import { markPattern } from "./rules.js";
import { STATE_TONES } from "./side.js";

const MOST_LISTED = 10;

function answer(headline, pairs) {
  const details = facts(pairs);
  const list = details.length ? [element("dl", { class: "facts" }, ...details)] : [];
  return element("div", { class: "answer" }, element("p", {}, ...headline), ...list);
}

onSubmit(document.querySelector("#why"), async ({ url }, output) => {
  markPattern(null);
  const why = await post("why", { url: url.value.trim() });
  markPattern(why.pattern);
  output.replaceChildren(
    answer(
      [badge(why.state, STATE_TONES[why.state]), why.explanation],
      [
        ["URL", why.url],
        ["Reason", why.reason && words(why.reason)],
        ["Pattern", why.pattern && element("code", {}, why.pattern)],
        ["Depth", why.depth],
        ["Last fetch", moment(why.last_fetch)],
        ["Next due", moment(why.next_due)],
        ["Error", why.error],
      ],
    ),
  );
});

onSubmit(document.querySelector("#add"), async ({ urls, priority, force }, output) => {
  const sent = urls.value;
  const added = await post("add", {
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
  output.replaceChildren(
    answer(
      counts.filter(([n]) => n).map(([n, label, tone]) => badge(`${count(n)} ${label}`, tone)),
      added.rejections
        .slice(0, MOST_LISTED)
        .map(({ url, reason, explanation }) => [words(reason), `${url}: ${explanation}`]),
    ),
  );
  // After "already seen" or a rejection, the same URLs are likely to be sent again.
  if (!added.rejected && !added.seen && urls.value === sent) urls.value = "";
});
