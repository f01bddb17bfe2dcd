// Builds the page. Strings only ever become text nodes, so nothing crawled can turn into markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export function element(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function shape(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Only ever to a view of this page: `address` comes from route.js. */
export function link(address, ...children) {
  return element("a", { href: address }, ...children);
}

export function badge(text, tone) {
  return element("span", { class: "badge", "data-tone": tone }, text);
}

/** Leaves unchanged text alone, so that a selection in it outlasts a poll. */
export function write(node, text, tone) {
  if (node.textContent !== text) node.textContent = text;
  if (tone) node.dataset.tone = tone;
  else delete node.dataset.tone;
}

/** A sentence of ours, in which backticks mark code. */
export function prose(text) {
  return text.split(/`([^`]+)`/).map((part, n) => (n % 2 ? element("code", {}, part) : part));
}

const shownIn = new WeakMap();

/** Fills `node` from `value`, unless it shows that already. Returns whether it did. */
export function render(node, value, children) {
  const key = JSON.stringify(value);
  if (shownIn.get(node) === key) return false;
  shownIn.set(node, key);
  node.replaceChildren(...children(value));
  return true;
}

/** The children of a <dl>, without the pairs that have no value. */
export function facts(pairs) {
  return pairs
    .filter(([, value]) => (value ?? "") !== "")
    .flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, ...[value].flat())]);
}

/** Gives `parent` one child for each item. A child is kept for as long as its key is. */
export function syncChildren(parent, items, { key, create, update }) {
  const existing = new Map([...parent.children].map((child) => [child.dataset.key, child]));
  items.forEach((item, position) => {
    const child = existing.get(key(item)) ?? create(item);
    existing.delete(key(item));
    child.dataset.key = key(item);
    update(child, item);
    const occupant = parent.children[position] ?? null;
    if (occupant !== child) parent.insertBefore(child, occupant);
  });
  for (const child of existing.values()) child.remove();
}

/** A table row: a name with room for a remark, then a cell for each class. */
export function namedRow(name, ...classes) {
  const first = element("td", { class: "name" }, element("div", {}, name, element("small")));
  return element("tr", {}, first, ...classes.map((each) => element("td", { class: each })));
}
