// Axes for the pages' charts, which are SVG.
import { h } from "./dom.js";

/** Round numbers from `low` to `high`, about `wanted` of them. */
export function ticks(low, high, wanted) {
  const rough = (high - low) / wanted || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step - 1e-9);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, index) => Number(((first + index) * step).toPrecision(12)));
}

/**
 * A chart that is drawn again for each width, so its text keeps its size. Below `leastWidth` it scrolls.
 *
 * An axis is `{low, high, ticks, label}`, and `ticks` gets the axis's length in pixels. `draw` gets the
 * functions from values to pixels, and gives the marks.
 */
export function chart({ name, height, leastWidth = 0, across, up }, draw) {
  const scale = ({ low, high }, from, to) => (value) => from + ((to - from) * (value - low)) / (high - low || 1);
  const picture = (width) => {
    const [left, right, top, bottom] = [46, width - 24, 12, height - 26];
    const [x, y] = [scale(across, left, right), scale(up, bottom, top)];
    return h("svg", { width, height, role: "group", "aria-label": name },
      up.ticks(bottom - top).map((value) => [
        h("line.grid", { x1: left, x2: right, y1: y(value), y2: y(value) }),
        h("text", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, up.label(value)),
      ]),
      across.ticks(right - left).map((value) => h("text", { x: x(value), y: height - 6, "text-anchor": "middle" }, across.label(value))),
      draw(x, y));
  };
  const holder = h("div.chart", { style: `min-height:${height}px` });
  new ResizeObserver(() => holder.replaceChildren(picture(Math.max(holder.clientWidth, leastWidth, 160)))).observe(holder);
  return holder;
}
