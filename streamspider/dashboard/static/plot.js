// A plot over time, in SVG, under its latest figure.

import { timeTicks, valueTicks } from "./axes.js";
import { element, shape, write } from "./dom.js";
import { clock, compact } from "./format.js";

const SHORTEST_SPAN = 60_000;

export class Plot {
  #points = [];
  #end = Date.now();
  #pointerX = null;

  /** Each of `series` is {key, label, tone}. The first is filled. `leastTop` suits an idle crawl. */
  constructor(card, { series, format, leastTop }) {
    Object.assign(this, { series, format, leastTop });
    this.figure = element("a", { class: "figure" });
    this.unit = element("span");
    const keys = series.map(({ label, tone }) => element("span", { "data-tone": tone }, label));
    const legend = element("span", { class: "legend" }, ...(keys.length > 1 ? keys : []));
    const label = `${card.querySelector("h2").textContent} over time`;
    this.svg = shape("svg", { role: "img", "aria-label": label });
    this.readout = element("p", { class: "readout", hidden: "" });
    this.frame = element("div", { class: "plot" }, this.svg, this.readout);
    const headline = element("p", { class: "headline" }, this.figure, this.unit, legend);
    card.querySelector("h2").after(headline, this.frame);

    new ResizeObserver(() => this.#draw()).observe(this.frame);
    this.frame.addEventListener("pointermove", (event) => {
      this.#pointAt(event.clientX - this.frame.getBoundingClientRect().left);
    });
    this.frame.addEventListener("pointerleave", () => this.#pointAt(null));
  }

  headline(figure, unit, address, tone = this.series[0].tone) {
    this.figure.href = address;
    this.figure.ariaLabel = `${figure} ${unit}`;
    write(this.figure, figure, tone);
    write(this.unit, unit);
  }

  /** A point is {time, ...values}. A missing value breaks the line. */
  show(points, end) {
    this.#points = points;
    this.#end = end;
    this.#draw();
  }

  #pointAt(x) {
    this.#pointerX = x;
    this.#draw();
  }

  #draw() {
    const { clientWidth: width, clientHeight: height } = this.frame;
    if (!width) return;
    const rem = parseFloat(getComputedStyle(document.documentElement).fontSize);
    const [left, right, top, bottom] = [2.4 * rem, width - 0.3 * rem, 0.8 * rem, height - 1.4 * rem];
    const end = this.#end;
    const start = Math.min(this.#points[0]?.time ?? end, end - SHORTEST_SPAN);
    const values = this.#points.flatMap((point) => this.series.map(({ key }) => point[key] ?? 0));
    const levels = valueTicks(1.05 * Math.max(0, ...values) || this.leastTop);
    const x = (time) => left + ((time - start) / (end - start)) * (right - left);
    const y = (value) => bottom - (value / levels.at(-1)) * (bottom - top);
    const scale = { rem, left, right, top, bottom, start, end, x, y };

    this.svg.replaceChildren(
      ...valueAxis(levels, scale),
      ...timeAxis(scale),
      ...this.series.map((each, n) => curve(this.#points, each, n === 0, scale)).reverse(),
      ...this.#cursor(scale),
    );
  }

  /** Marks the point under the pointer, or else the latest. */
  #cursor({ x, y, top, bottom, rem }) {
    const [{ key, tone }] = this.series;
    const known = this.#points.filter((point) => point[key] != null);
    this.readout.hidden = this.#pointerX === null || !known.length;
    if (!known.length) return [];
    const distance = (point) => Math.abs(x(point.time) - (this.#pointerX ?? x(this.#end)));
    const point = known.reduce((best, each) => (distance(each) < distance(best) ? each : best));
    const cx = x(point.time);
    const dot = shape("circle", { cx, cy: y(point[key]), r: 0.28 * rem, "data-tone": tone });
    if (this.readout.hidden) return [dot];
    const parts = this.series.map((each) => `${this.format(point[each.key])} ${each.label}`);
    write(this.readout, [clock(point.time), ...parts].join(" · "));
    return [shape("line", { class: "cursor", x1: cx, x2: cx, y1: top, y2: bottom }), dot];
  }
}

function valueAxis(levels, { left, right, rem, y }) {
  return levels.flatMap((level) => {
    const height = Math.round(y(level)) + 0.5;
    const place = { x: left - 0.5 * rem, y: height, dy: "0.35em", "text-anchor": "end" };
    return [
      shape("line", { class: level ? "grid" : "axis", x1: left, x2: right, y1: height, y2: height }),
      shape("text", place, compact(level)),
    ];
  });
}

function timeAxis({ left, right, bottom, start, end, rem, x }) {
  const { times, withSeconds } = timeTicks(start, end, (right - left) / (5 * rem));
  return times.flatMap((time) => {
    const at = Math.round(x(time)) + 0.5;
    const place = { x: Math.min(at, right - 0.8 * rem), y: bottom + 1.3 * rem };
    return [
      shape("line", { class: "axis", x1: at, x2: at, y1: bottom, y2: bottom + 0.3 * rem }),
      shape("text", { ...place, "text-anchor": "middle" }, clock(time, withSeconds)),
    ];
  });
}

function curve(points, { key, tone }, isFilled, { x, y, bottom }) {
  const runs = [[]];
  for (const point of points) {
    if (point[key] == null) runs.push([]);
    else runs.at(-1).push([x(point.time).toFixed(1), y(point[key]).toFixed(1)]);
  }
  const group = shape("g", { "data-tone": tone });
  for (const run of runs.filter((each) => each.length)) {
    const line = `M${run.join("L")}`;
    const area = `${line}V${bottom}H${run[0][0]}Z`;
    if (isFilled) group.append(shape("path", { class: "area", d: area }));
    group.append(shape("path", { class: isFilled ? "line" : "line second", d: line }));
  }
  return group;
}
