// The views of the source: a file's coverage, a bug's route, and a function's marker paths.
//
// A view is `{side, file, line, decorate, describe, links, position}`. The reader steps through `links`.
import { linesOf } from "./code.js";
import { chip, count, data, grouped, h, percent } from "./dom.js";
import { STATUSES, TEST, bugLink, pathLink, placeLink, sourceLink } from "./model.js";

const NO_FILE = { name: "No source", text: "", lines: [], counts: new Map(), outcomes: new Map() };
const MOST_LISTED = 300;

const compact = new Intl.NumberFormat("en", { notation: "compact" }).format;
const item = (href, isCurrent, ...contents) => h("li", h("a", { href, "aria-current": isCurrent && "true" }, contents));

/** Whether the line has code that never ran, or a branch that never went one of its ways. */
export function isMissed(file, line) {
  return file.counts.get(line)?.hits === 0 || (file.outcomes.get(line) ?? []).some(([, hits]) => hits === 0);
}

function describeLine(file, line) {
  const counts = file.counts.get(line);
  if (!counts) return line ? `Line ${line} has no code.` : "Click a line to see its counts.";
  if (!counts.hits) return `No ${TEST} runs line ${line}.`;
  const ways = (file.outcomes.get(line) ?? []).map(([to, hits]) =>
    `${to === line || !to ? "within the line" : `to line ${to}`} ${hits ? `${grouped(hits)}×` : "never"}`);
  return `Line ${line} ran ${count(counts.hits, "time")}, first in ${data.tests[counts.firstTest]}.${ways.length ? ` Branches: ${ways.join(", ")}.` : ""}`;
}

function coverageOf(file) {
  const notes = new Map();
  const note = (place, make) => place.file === file.index && notes.set(place.line, [...(notes.get(place.line) ?? []), make]);
  data.bugs.forEach((bug, index) => note(bug.place, () => h(`a.chip.${bug.isFragment ? "warn" : "bad"}`, { href: bugLink(index) }, bug.kind)));
  data.gaps.forEach((gap) => note(gap.place, () => chip("warn", `gap: ${gap.reason}`, gap.detail)));
  data.loops.forEach((loop) => loop.saved && !loop.calledOff && note(loop.place, () => chip("teal", "merged loop")));
  data.functions?.forEach((entry) => note(entry.place, () => h("a.chip.accent", { href: pathLink(entry.index) }, count(entry.paths.length, "marker path"))));
  return (line) => {
    const chips = (notes.get(line) ?? []).map((make) => make());
    const hits = file.counts.get(line)?.hits;
    if (hits == null) return { chips };
    if (hits === 0) return { tone: "bad", gutter: "0", chips };
    const outcomes = file.outcomes.get(line) ?? [];
    const taken = outcomes.filter(([, times]) => times > 0).length;
    if (taken < outcomes.length) chips.unshift(chip("warn", `${taken} of ${outcomes.length} branches`, describeLine(file, line)));
    return { tone: taken < outcomes.length ? "warn" : "good", gutter: compact(hits), chips };
  };
}

let fileFilter = "";

function fileList(current) {
  const list = h("ul.list");
  const fill = () => {
    const files = data.files.filter((file) => file.name.toLowerCase().includes(fileFilter.toLowerCase()));
    const start = Math.max(0, files.indexOf(current) - MOST_LISTED / 2);
    list.replaceChildren(...files.slice(start, start + MOST_LISTED).map((file) => item(sourceLink(file.index), file === current,
      h("span.pair", h("span.wide.mono", file.name), h("span.faint", percent(file.linesHit, file.lines.length))))));
  };
  const input = (event) => fill((fileFilter = event.target.value));
  const keydown = (event) => event.key === "Enter" && list.querySelector("a")?.click();
  fill();
  return [h("input", { id: "filter", type: "search", placeholder: "Filter files (f)", "aria-label": "Filter files", value: fileFilter, input, keydown }), list];
}

export function sourceView(index, line) {
  const file = data.files[index] ?? NO_FILE;
  return { side: fileList(file), file, line, decorate: coverageOf(file) };
}

function chooser(label, options, chosen, link) {
  const change = (event) => (location.hash = link(event.target.selectedIndex));
  return options.length > 1 && h("select", { id: "chooser", "aria-label": label, change },
    options.map((text, index) => h("option", { selected: index === chosen }, text)));
}

export function bugView(index, position) {
  const bug = data.bugs[index];
  const last = bug.steps.length - 1;
  const { place } = bug.steps[position] ?? bug.steps[(position = last)];
  const file = data.files[place.file] ?? NO_FILE;
  const quote = (at) => data.files[at.file] && h("code", `${at.line}: ${linesOf(data.files[at.file])[at.line - 1]?.trim().slice(0, 200) ?? ""}`);
  const steps = bug.steps.map((step, number) => item(bugLink(index, number), number === position,
    h("span.pair", { style: `margin-left:${Math.min(step.depth, 6) * 10}px` },
      chip(number === last ? "bad" : "accent", number + 1), h("span.wide", step.text, quote(step.place)))));
  const side = [
    chooser("Bug", data.bugs.map((other, number) => `${number + 1}. ${other.kind} in ${other.place.phrase}`), index, bugLink),
    chip(bug.isFragment ? "warn" : "bad", bug.kind), h("h2", bug.message), h("code", placeLink(bug.place)),
    bug.isFragment && h("p.faint", "It was seen only under unconstrained state, so no real input may lead to it."),
    bug.related.map((event) => h("p.faint", placeLink(event.place, event.text), ` (line ${event.place.line})`)),
    h("h3", `${bug.isFragment ? "Assumptions" : "Input"}, from ${bug.test}`), h("pre", bug.inputs.join("\n") || "None"),
    h("h3", "Path (j and k)"), h("ol.list.steps", steps),
    h("h3", "Call stack"), bug.stack.map((at) => h("p.mono", placeLink(at))),
  ];
  const ran = new Set(bug.lines[file.index]);
  const isHere = (at, line) => at.file === file.index && at.line === line;
  const decorate = (line) => {
    const chips = bug.steps.flatMap((step, number) => (isHere(step.place, line)
      ? h(`a.chip.${number === last ? "bad" : "accent"}`, { href: bugLink(index, number) }, number === last || number === position ? `${number + 1} · ${step.text}` : number + 1)
      : []));
    const related = bug.related.filter((event) => isHere(event.place, line)).map((event) => chip("warn", event.text));
    const tone = isHere(bug.place, line) ? "bad" : ran.has(line) ? "accent" : ran.size && !bug.isFragment && file.counts.has(line) ? "dim" : "";
    return { tone, gutter: ran.has(line) ? "ran" : "", chips: [chips.slice(-8), related] };
  };
  const describe = ran.size > 0 && (bug.isFragment
    ? `The marked lines are those of the marker paths that ${bug.test} completes before the bug, in the order in which they end.`
    : `The marked lines are those that ${bug.test} runs. The path shows the last pass of each loop.`);
  return { side, file, line: place.line, decorate, describe, position, links: bug.steps.map((_, number) => bugLink(index, number)) };
}

export function functionView(index, position) {
  const { place, paths } = data.functions[index];
  const [status, lines] = paths[position] ?? ["not reached", []];
  const route = (numbers) => (numbers.length ? numbers.join(" → ") : "no lines");
  const side = [
    chooser("Function", data.functions.map((entry) => entry.place.phrase), index, pathLink),
    h("h2.mono", place.function), h("h3", `${count(paths.length, "marker path")} (j and k)`),
    h("ol.list.steps", paths.map(([own, numbers], number) => item(pathLink(index, number), number === position,
      h("span.pair", h("span.wide.mono", route(numbers)), chip(STATUSES[own][0], own))))),
  ];
  const [tone, meaning] = STATUSES[status];
  const decorate = (line) => (lines.includes(line) ? { tone, gutter: lines.indexOf(line) + 1, chips: line === lines[0] && chip(tone, status) } : {});
  const links = paths.map((_, number) => pathLink(index, number));
  return { side, file: data.files[place.file] ?? NO_FILE, line: lines[0] ?? place.line, decorate, describe: `${status}: ${meaning}.`, position, links };
}

export const statusOf = (view, line) => (line === view.line && view.describe) || describeLine(view.file, line);
