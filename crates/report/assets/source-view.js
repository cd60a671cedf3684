// The view of a file's coverage.
import { Chooser } from "./chooser.js";
import { conditionMarks, describeBranch, partialBranches } from "./conditions.js";
import { chip, count, data, h, percent, sum } from "./dom.js";
import { TEST, bugLink, linesMissed, pathLink, sourceLink, toneOfBug } from "./model.js";

const compact = new Intl.NumberFormat("en", { notation: "compact" }).format;

export const fileChooser = new Chooser({
  noun: "file",
  items: data.files,
  text: (file) => file.name,
  remark: (file) => h("span.faint", percent(file.linesHit, file.lines.length)),
  link: (file) => sourceLink(file.index),
  orders: { "By name": (file) => file.name, "Most lines not run": (file) => -linesMissed(file), "Least covered": (file) => (file.lines.length ? file.linesHit / file.lines.length : 2) },
});

/** Whether the line has code that never ran, or a branch that never went one of its ways. */
export const isMissed = (file, line) => file.counts.get(line)?.hits === 0 || partialBranches(file, line).length > 0;

export function describeLine(file, line) {
  const counts = file.counts.get(line);
  if (!data.hasCoverage) return "This report has no counts.";
  if (!counts) return line ? `Line ${line} has no code.` : "Click a line to see its counts.";
  if (!counts.hits) return `No ${TEST} runs line ${line}.`;
  const branches = (file.branchesAt.get(line) ?? []).map((branch) => [" ", describeBranch(file, line, branch)]);
  return [`Line ${line} ran ${count(counts.hits, "time")}, first in ${data.tests[counts.firstTest]}.`, branches];
}

/** For each line that has any, functions that make its chips. */
function landmarksOf(file) {
  const landmarks = new Map();
  const add = (place, make) => place.file === file.index && landmarks.set(place.line, [...(landmarks.get(place.line) ?? []), make]);
  data.bugs.forEach((bug) => add(bug.place, () => h(`a.chip.${toneOfBug(bug)}`, { href: bugLink(bug.index) }, bug.kind)));
  data.gaps.forEach((gap) => add(gap.place, () => chip("warn", `gap: ${gap.reason}`, gap.detail)));
  data.loops.forEach((loop) => loop.saved && !loop.calledOff && add(loop.place, () => chip("teal", "merged loop")));
  data.functions?.forEach((entry) => add(entry.place, () => h("a.chip.accent", { href: pathLink(entry.index) }, count(entry.paths.length, "marker path"))));
  return landmarks;
}

export function sourceView(file) {
  const landmarks = landmarksOf(file);
  const decorate = (line, isCurrent) => {
    const chips = (landmarks.get(line) ?? []).map((make) => make());
    const hits = file.counts.get(line)?.hits;
    if (hits == null) return { chips };
    if (hits === 0) return { tone: "bad", gutter: "0", chips };
    const partial = partialBranches(file, line);
    if (!partial.length) return { tone: "good", gutter: compact(hits), chips };
    const outcomes = file.branchesAt.get(line).flatMap((branch) => branch.outcomes);
    chips.unshift(chip("warn", `${sum(outcomes, (outcome) => outcome.hits > 0)} of ${outcomes.length} branches`));
    const notes = isCurrent ? partial.map((branch) => ["warn", describeBranch(file, line, branch)]) : [];
    return { tone: "warn", gutter: compact(hits), chips, marks: conditionMarks(file, line), notes };
  };
  return { at: (line) => ({ file, line, decorate }) };
}
