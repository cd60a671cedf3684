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
 * An axis is `{low, high, ticks, label}`. `draw` gets the functions from values to pixels, and gives
 * the marks.
 */
export function chart({ name, width, height, across, up }, draw) {
  const [left, right, top, bottom] = [46, width - 20, 12, height - 26];
  const scale = ({ low, high }, from, to) => (value) => from + ((to - from) * (value - low)) / (high - low || 1);
  const [x, y] = [scale(across, left, right), scale(up, bottom, top)];
  return h("svg.chart", { viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": name },
    up.ticks.map((value) => [
      h("line.grid", { x1: left, x2: right, y1: y(value), y2: y(value) }),
      h("text", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, up.label(value)),
    ]),
    across.ticks.map((value) => h("text", { x: x(value), y: height - 6, "text-anchor": "middle" }, across.label(value))),
    draw(x, y));
}
