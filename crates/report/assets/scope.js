// Draws a waveform over the stretches that were predicted for it, and lets the reader zoom and pan.
//
// Positions are in samples. Each column of pixels stands for all that falls in it, so a short doubtful
// or unknown stretch shows at every zoom.
import { ticks } from "./chart.js";
import { clamp, data, h } from "./dom.js";

/** The top and the height of each lane, in pixels. */
const LANES = { map: [6, 8], time: [18, 18], signal: [38, 130], function: [174, 22], line: [199, 22], confidence: [226, 32] };
const HEIGHT = 264;
const MARGIN = 84;
const FEWEST_SAMPLES = 16;
const TONES = ["accent", "teal", "purple", "good"];

const points = data.waveform && Uint8Array.from(atob(data.waveform.points), (character) => character.charCodeAt(0));
const [FIRST, END] = data.range;

export const endOf = (index) => data.starts[index] + data.lengths[index];
export const labelOf = (index) => data.labels[data.what[index]];
export const isDoubtful = (index) => data.what[index] === "unknown" || (data.confidence[index] ?? 100) < 50;

/** The stretch at a sample, or else the one before. */
export function stretchAt(sample) {
  let [low, high] = [0, data.starts.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (data.starts[middle] <= sample) low = middle;
    else high = middle;
  }
  return low;
}

/** `span`, in seconds too, chooses the unit. */
export function duration(seconds, span = seconds) {
  const [unit, scale] = [["s", 1], ["ms", 1e3], ["µs", 1e6]].find(([, factor]) => span * factor >= 1) ?? ["ns", 1e9];
  return `${Number((seconds * scale).toFixed(span === seconds ? 2 : 6)).toLocaleString("en", { maximumFractionDigits: 6 })} ${unit}`;
}

export const groupOf = (index) => (labelOf(index) ? labelOf(index).function || labelOf(index).name : `(${data.what[index]})`);
const groups = new Map([...new Set(data.starts.map((_, index) => groupOf(index)))].map((name, rank) => [name, TONES[rank % TONES.length]]));
const toneOf = (index) => (labelOf(index) ? groups.get(groupOf(index)) : data.what[index] === "unknown" ? "bad" : "faint");

export class Scope {
  /** `choose` is told of a stretch that the reader clicks, and `changed` of each new view. */
  constructor(choose, changed) {
    Object.assign(this, { from: FIRST, to: END, selected: 0, changed });
    let grabbed = null;
    this.element = h("canvas", {
      role: "img", "aria-label": "The waveform, above the predicted functions, lines and confidence", style: `height:${HEIGHT}px`,
      pointerdown: (event) => {
        grabbed = { x: event.offsetX, from: this.from, hasMoved: false };
        this.element.setPointerCapture(event.pointerId);
      },
      pointermove: (event) => {
        if (!grabbed || !(grabbed.hasMoved ||= Math.abs(event.offsetX - grabbed.x) > 3)) return;
        this.view(grabbed.from + ((grabbed.x - event.offsetX) * this.span) / this.width, this.span);
      },
      pointerup: (event) => {
        if (grabbed?.hasMoved === false) choose(stretchAt(this.sampleAt(event.offsetX)));
        grabbed = null;
      },
      pointercancel: () => (grabbed = null),
      wheel: (event) => {
        // With nothing left to zoom out to, the wheel scrolls a page that is taller than its window.
        if (this.isWhole && event.deltaY > 0) return;
        event.preventDefault();
        if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.pan(event.deltaX / this.width);
        else this.zoom(2 ** (clamp(event.deltaY, -240, 240) / 240), this.sampleAt(event.offsetX));
      },
    });
    const draw = () => this.draw();
    new ResizeObserver(draw).observe(this.element);
    addEventListener("theme", draw);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  }

  get span() { return this.to - this.from; }
  get isWhole() { return this.span >= END - FIRST; }
  get width() { return Math.max(1, this.element.clientWidth - MARGIN - 14); }
  sampleAt(x) { return this.from + ((x - MARGIN) * this.span) / this.width; }
  xOf(sample) { return clamp(MARGIN + ((sample - this.from) * this.width) / this.span, MARGIN, MARGIN + this.width); }

  view(from, span) {
    span = Math.min(Math.max(span, FEWEST_SAMPLES), END - FIRST);
    this.from = clamp(from, FIRST, END - span);
    this.to = this.from + span;
    this.changed();
    this.pending ||= requestAnimationFrame(() => this.draw());
  }

  fit() { this.view(FIRST, Infinity); }
  pan(share) { this.view(this.from + share * this.span, this.span); }

  /** Keeps `anchor` where it is. By default that is the selected stretch, if it is in sight. */
  zoom(factor, anchor = data.starts[this.selected] + data.lengths[this.selected] / 2) {
    if (!(anchor >= this.from && anchor <= this.to)) anchor = this.from + this.span / 2;
    factor = Math.max(factor, FEWEST_SAMPLES / this.span);
    this.view(anchor - (anchor - this.from) * factor, this.span * factor);
  }

  select(index) {
    this.selected = index;
    const isInSight = endOf(index) > this.from && data.starts[index] < this.to;
    this.view(isInSight ? this.from : data.starts[index] - this.span / 3, this.span);
  }

  draw() {
    this.pending = 0;
    const { element } = this;
    [element.width, element.height] = [element.clientWidth * devicePixelRatio, HEIGHT * devicePixelRatio];
    const pen = (this.pen = element.getContext("2d"));
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { font: "11px system-ui, sans-serif", textBaseline: "middle" });
    this.colours = {};
    for (const name of [...TONES, "bad", "warn", "faint", "text", "rule"]) {
      element.style.color = `var(--${name})`;
      this.colours[name] = getComputedStyle(element).color;
    }
    this.drawAxes();
    if (points) this.drawSignal();
    else this.write("The recording was not found.", MARGIN + 8, LANES.signal, "faint");
    if (!data.starts.length) return;
    this.drawLane(LANES.function, groupOf, groupOf);
    this.drawLane(LANES.line, (index) => index, (index) => labelOf(index)?.lines[0] ?? "");
    this.drawConfidence();
    const [left, right] = [this.xOf(data.starts[this.selected]), this.xOf(endOf(this.selected))];
    const lanes = [LANES.signal[0], HEIGHT - LANES.signal[0] - 4];
    if (right > MARGIN && left < MARGIN + this.width) {
      this.fill(left, right - left, lanes, "text", 0.12);
      this.fill(left, 1, lanes, "text");
    }
  }

  fill(x, width, [top, height], tone, alpha = 1) {
    Object.assign(this.pen, { fillStyle: this.colours[tone], globalAlpha: alpha }).fillRect(x, top, width, height);
  }

  write(text, x, [top, height], tone = "text") {
    Object.assign(this.pen, { fillStyle: this.colours[tone], globalAlpha: 1 }).fillText(text, x, top + height / 2);
  }

  drawAxes() {
    for (const [name, lane] of Object.entries(LANES).slice(1)) {
      this.write(name === "signal" && data.waveform?.isComplex ? "magnitude" : name, 14, lane, "faint");
    }
    const scale = this.width / (END - FIRST);
    this.fill(MARGIN, this.width, LANES.map, "rule");
    this.fill(MARGIN + (this.from - FIRST) * scale, Math.max(2, this.span * scale), LANES.map, "faint");
    for (const time of ticks(this.from / data.rate, this.to / data.rate, this.width / 110)) {
      const x = this.xOf(time * data.rate);
      this.fill(x, 1, [LANES.time[0], LANES.function[0] - LANES.time[0] - 4], "rule");
      if (x < MARGIN + this.width - 50) this.write(duration(time, this.to / data.rate), x + 4, LANES.time, "faint");
    }
  }

  drawSignal() {
    const { pen } = this;
    const { stride } = data.waveform;
    const y = (value) => LANES.signal[0] + LANES.signal[1] * (1 - value / 255);
    const pointAt = (sample) => clamp(Math.floor((sample - FIRST) / stride), 0, points.length / 2 - 1);
    const [first, last] = [pointAt(this.from), pointAt(this.to)];
    const perColumn = Math.max(1, Math.floor((last - first) / this.width));
    pen.beginPath();
    for (let start = first; start <= last; start += perColumn) {
      let [low, high] = [255, 0];
      for (let point = start; point < start + perColumn && point <= last; point++) {
        low = Math.min(low, points[2 * point]);
        high = Math.max(high, points[2 * point + 1]);
      }
      const x = this.xOf(FIRST + (start + perColumn / 2) * stride);
      pen.lineTo(x, y(low));
      pen.lineTo(x, y(high));
    }
    Object.assign(pen, { strokeStyle: this.colours.accent, globalAlpha: 0.9, lineJoin: "round" }).stroke();
  }

  /** Neighbours with the same key are one box. */
  drawLane(lane, keyOf, textOf) {
    const last = stretchAt(this.to);
    for (let index = stretchAt(this.from), drawn = 0; index <= last; index++) {
      const first = index;
      while (index < last && keyOf(index + 1) === keyOf(first)) index++;
      const [left, right] = [this.xOf(data.starts[first]), this.xOf(endOf(index))];
      if (right < drawn + 1 && data.what[first] !== "unknown") continue;
      const start = Math.min(Math.max(left, drawn), right - 1);
      drawn = right;
      this.fill(start, right - start - (right - start > 4), lane, toneOf(first), data.what[first] === "unknown" ? 0.7 : 0.3);
      if (right - left > 12 && this.pen.measureText(textOf(first)).width < right - left - 6) this.write(textOf(first), left + 3, lane);
    }
  }

  drawConfidence() {
    const [top, height] = LANES.confidence;
    for (let x = MARGIN; x < MARGIN + this.width; x++) {
      let least = Infinity;
      for (let index = stretchAt(this.sampleAt(x)), last = stretchAt(this.sampleAt(x + 1)); index <= last; index++) {
        least = Math.min(least, data.what[index] === "unknown" ? 0 : (data.confidence[index] ?? Infinity));
      }
      const bar = Math.max(2, (height * least) / 100);
      if (least <= 100) this.fill(x, 1, [top + height - bar, bar], least < 50 ? "bad" : least < 90 ? "warn" : "good", least < 90 ? 0.9 : 0.45);
    }
  }
}
