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

export function badge(text, tone) {
  return element("span", { class: "badge", "data-tone": tone }, text);
}

/** Leaves unchanged text alone, so that a selection in it outlasts a poll. */
export function write(node, text, tone) {
  if (node.textContent !== text) node.textContent = text;
  if (tone) node.dataset.tone = tone;
  else delete node.dataset.tone;
}

/** The children of a <dl>, without the pairs that have no value. */
export function facts(pairs) {
  return pairs
    .filter(([, value]) => (value ?? "") !== "")
    .flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]);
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
export function namedRow(...classes) {
  const name = element("td", { class: "name" }, element("span"), element("small"));
  return element("tr", {}, name, ...classes.map((each) => element("td", { class: each })));
}

export function writeName(row, name, remark, tone) {
  const [cell] = row.cells;
  write(cell.firstChild, name);
  write(cell.lastChild, remark, tone);
  cell.title = `${name}\n${remark}`.trim();
}

/** Runs `action` on submit, and shows its error in the form's <output>. What was typed stays. */
export function onSubmit(form, action) {
  const output = form.querySelector("output");
  let isBusy = false;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (isBusy) return;
    isBusy = true;
    write(output, "");
    try {
      await action(form.elements, output);
    } catch (error) {
      write(output, error.message, "bad");
    } finally {
      isBusy = false;
    }
  });
}
