// The page of one prediction: choosing a stretch of the waveform shows its source, and the reverse.
import { followAddress, replaceAddress } from "./address.js";
import { CodeView } from "./code.js";
import { chip, clamp, count, data, frame, grouped, h, meter, sum } from "./dom.js";
import { Scope, duration, endOf, groupOf, isDoubtful, labelOf } from "./scope.js";

const total = data.starts.length;
const UNLABELLED = { library: "The C library", idle: "Idle", unknown: "Code that the model does not have" };

for (const label of data.labels) label.samples = 0;
data.lengths.forEach((length, index) => labelOf(index) && (labelOf(index).samples += length));
for (const file of data.files) file.samples = new Map();
for (const { file, lines, samples } of data.labels) {
  for (const line of samples ? lines : []) {
    data.files[file]?.samples.set(line, (data.files[file].samples.get(line) ?? 0) + samples / lines.length);
  }
}

const shown = h("span.faint.shown");
const details = h("div.details", { role: "status" });
const title = h("span.name.mono");
const scope = new Scope(select, () => {
  const [from, to] = [Math.floor(scope.from), Math.ceil(scope.to)];
  shown.textContent = `${duration(scope.span / data.rate)} in view: samples ${grouped(from)} to ${grouped(to)}`;
  replaceAddress(`#samples/${from}/${to}/${scope.selected + 1}`);
});
const code = new CodeView((line) => seek(1, (index) => data.files[labelOf(index)?.file] === code.file && labelOf(index).lines.includes(line)));

function select(index) {
  if (!total) return;
  index = clamp(index, 0, total - 1);
  scope.select(index);
  const label = labelOf(index);
  const confidence = data.confidence[index];
  const tone = isDoubtful(index) ? "bad" : confidence < 90 ? "warn" : "good";
  details.replaceChildren(h("div",
    h("h3", `Stretch ${grouped(index + 1)} of ${grouped(total)} (j and k)`),
    h("h2.mono", label?.name ?? UNLABELLED[data.what[index]]),
    confidence != null && chip(tone, `${confidence}% confidence`),
    h("p.faint", `At ${duration(data.starts[index] / data.rate)}, for ${duration(data.lengths[index] / data.rate)}: samples ${grouped(data.starts[index])} to ${grouped(endOf(index))}`)));
  const file = data.files[label?.file] ?? code.file ?? data.files[0];
  if (!file) return;
  const lines = data.files[label?.file] ? label.lines : [];
  title.textContent = file.text == null ? `${file.name} (not found)` : file.name;
  code.show(file, lines[0] ?? (code.file ? code.line : 0), (line) => ({
    tone: lines.includes(line) ? "accent" : file.samples.has(line) ? "plain" : "",
    gutter: file.samples.has(line) && `${((100 * file.samples.get(line)) / (data.range[1] - data.range[0])).toFixed(1)}%`,
    chips: line === lines[0] && confidence != null && chip(tone, `${confidence}%`),
  }));
}

/** Goes round the recording to the next stretch that `matches`. */
function seek(direction, matches) {
  for (let distance = 1; distance <= total; distance++) {
    const index = (scope.selected + direction * distance + total) % total;
    if (matches(index)) return select(index);
  }
}

function timeByFunction() {
  const times = new Map();
  data.lengths.forEach((length, index) => times.set(groupOf(index), (times.get(groupOf(index)) ?? 0) + length));
  return h("ul.list", [...times].sort((a, b) => b[1] - a[1]).map(([name, samples]) => {
    const click = (event) => {
      event.preventDefault();
      seek(1, (index) => groupOf(index) === name);
    };
    return h("li", h("a", { href: "#", click }, h("span.pair", h("span.wide.mono", name), meter(samples, data.range[1] - data.range[0], "accent"))));
  }));
}

const main = frame(data.subject, null, [
  ["+", "Zoom in (or the wheel)", () => scope.zoom(0.5)],
  ["-", "Zoom out", () => scope.zoom(2)],
  ["0", "Show everything", () => scope.fit()],
  ["ArrowLeft", "Earlier (or drag)", () => scope.pan(-0.25)],
  ["ArrowRight", "Later", () => scope.pan(0.25)],
  ["j", "Next stretch", () => select(scope.selected + 1)],
  ["k", "Previous stretch", () => select(scope.selected - 1)],
  ["n", "Next unknown stretch, or one below 50% confidence", () => seek(1, isDoubtful)],
  ["p", "The previous one", () => seek(-1, isDoubtful)],
]);
const doubtful = sum(data.starts.map((_, index) => index), isDoubtful);
const button = (text, click) => h("button", { click }, text);
const toolbar = h("div.toolbar",
  chip("accent", `${data.decoder} decoder`), chip("plain", `${data.origin} training`), h("span.name"), shown,
  button("Zoom in (+)", () => scope.zoom(0.5)), button("Zoom out (-)", () => scope.zoom(2)), button("All (0)", () => scope.fit()),
  doubtful > 0 && button(`Next of ${grouped(doubtful)} doubtful (n)`, () => seek(1, isDoubtful)));
const source = h("section.pane", h("div.toolbar", title, h("span.faint", "The margin has each line's share of the time. Click a line to go to its next run.")), code.element);
main.append(h("div.scope", h("div.pane", toolbar, scope.element), h("div.split",
  h("aside", details, h("h3", "Predicted time"), timeByFunction(), data.waveform?.stride > 1 &&
    h("p.faint", `Each point of the waveform spans ${count(data.waveform.stride, "sample")}. For finer detail, pass --samples to trace report.`)),
  data.files.length > 0 && source)));

// An address is `#samples/from/to/stretch`.
followAddress((link) => {
  const [, from, to, stretch] = (link.match(/^#samples\/(\d{1,15})\/(\d{1,15})\/(\d{1,15})$/) ?? []).map(Number);
  select(stretch ? stretch - 1 : Math.max(0, data.what.findIndex((what) => typeof what === "number")));
  if (from < to) scope.view(from, to - from);
  else scope.fit();
});
