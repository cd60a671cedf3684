// The view of a bug: its input, and its path beside the source.
import { Chooser, listItem } from "./chooser.js";
import { linesOf } from "./code.js";
import { chip, count, data, h, prose } from "./dom.js";
import { NO_FILE, bugLink, placeLink, toneOfBug } from "./model.js";

const LONGEST_QUOTE = 200;
const MOST_STEPS_ON_A_LINE = 6;

export const bugChooser = new Chooser({
  noun: "bug",
  items: data.bugs,
  text: (bug) => `${bug.kind} in ${bug.place.phrase}`,
  remark: (bug) => bug.isFragment && chip("plain", "fragment"),
  link: (bug) => bugLink(bug.index),
  orders: {
    "As found": (bug) => bug.index,
    "By kind": (bug) => bug.kind,
    "By place": ({ place }) => `${data.files[place.file]?.name ?? ""}\0${String(place.line).padStart(10)}`,
  },
});

function quoteLine({ file, line }) {
  const text = data.files[file] && linesOf(data.files[file])[line - 1]?.trim();
  return text && h("code.quote", `${line}: ${text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}…` : text}`);
}

/** The frames of a recursion are one entry. */
function callStack({ stack, isStackCut }) {
  const runs = [];
  for (const place of stack) {
    if (runs.at(-1)?.place.phrase === place.phrase) runs.at(-1).frames++;
    else runs.push({ place, frames: 1 });
  }
  return h("div.stack",
    runs.map(({ place, frames }) => h("p.mono", placeLink(place), frames > 1 && h("span.faint", ` (${count(frames, "frame")})`))),
    isStackCut && h("p.faint", "The stack was deeper. Its outer frames were not recorded."));
}

/** What the path and the marked lines leave out. */
function caveatOf(bug) {
  if (!Object.keys(bug.lines).length) return "The path has only the calls on the stack, and the lines that ran are not marked.";
  return bug.isFragment
    ? `The steps and the marked lines are the marker paths that ${bug.test} completes before the bug, in the order in which they end.`
    : `The marked lines are those that ${bug.test} runs. The path has the last pass of each loop, and a long call that has returned is one step.`;
}

export function bugView(bug) {
  const last = bug.steps.length - 1;
  const toneAt = (number) => (number === last ? "bad" : "accent");
  const steps = h("ol.list.steps", bug.steps.map((step, number) => listItem(bugLink(bug.index, number),
    h("span.pair", { style: `margin-left:${Math.min(step.depth, 6) * 10}px` },
      chip(toneAt(number), number + 1), h("span.wide", prose(step.text), quoteLine(step.place))))));
  const panel = [
    chip(toneOfBug(bug), bug.kind), h("h2", prose(bug.message)), h("code", placeLink(bug.place)),
    bug.isFragment && h("p.faint", "It was seen only under unconstrained state, so no real input may lead to it."),
    bug.related.map((event) => h("p.faint", placeLink(event.place, prose(event.text)), ` (line ${event.place.line})`)),
    h("h3", `${bug.isFragment ? "Assumptions" : "Input"}, from ${bug.test}`), h("pre", bug.inputs.join("\n") || "None"),
    h("h3", "Path (j and k)"), steps,
    h("h3", "Call stack"), callStack(bug),
  ];
  function at(position) {
    const { place } = bug.steps[position];
    const file = data.files[place.file] ?? NO_FILE;
    const ran = new Set(bug.lines[file.index]);
    const decorate = (line) => {
      const isHere = (other) => other.file === file.index && other.line === line;
      const numbers = bug.steps.flatMap((step, number) => (isHere(step.place) ? number : []));
      const earlier = numbers.length - MOST_STEPS_ON_A_LINE;
      const chips = [
        earlier > 0 && chip("plain", count(earlier, "earlier step")),
        numbers.slice(-MOST_STEPS_ON_A_LINE).map((number) => h(`a.chip.${toneAt(number)}`, { href: bugLink(bug.index, number) }, number + 1)),
      ];
      const notes = [
        ...numbers.filter((number) => number === position || number === last).map((number) => [toneAt(number), prose(`${number + 1} · ${bug.steps[number].text}`)]),
        ...bug.related.filter((event) => isHere(event.place)).map((event) => ["warn", prose(event.text)]),
      ];
      const tone = isHere(bug.place) ? "bad" : ran.has(line) ? "accent" : ran.size && !bug.isFragment && file.counts.has(line) ? "dim" : "";
      return { tone, gutter: ran.has(line) ? "ran" : "", chips, notes };
    };
    return { file, line: place.line, decorate, describe: caveatOf(bug) };
  }
  return { panel, steps, at };
}
