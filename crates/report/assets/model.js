// Indexes the report's data, and says how its parts link to each other.
import { data, h, sum } from "./dom.js";

/** What became of a marker path: its colour, and what the name means. */
export const STATUSES = {
  uInp: ["good", "from an entry point, with unconstrained inputs"],
  uExt: ["teal", "with unconstrained arguments and globals"],
  uStub: ["accent", "with its callees replaced by stubs too"],
  uInt: ["purple", "from inside the function, with unconstrained locals too"],
  infeasible: ["plain", "no state can take it"],
  "not reached": ["bad", "no case takes it"],
};
export const isCovered = (status) => status.startsWith("u");

/** What the folder holds one of for each path that was kept. */
export const TEST = data.functions ? "case" : "test";

for (const [index, file] of data.files.entries()) {
  const outcomes = file.branches.flatMap(([, all]) => all);
  Object.assign(file, {
    index,
    counts: new Map(file.lines.map(([line, hits, firstTest]) => [line, { hits, firstTest }])),
    outcomes: new Map(),
    lastLine: file.lines.at(-1)?.[0] ?? 0,
    linesHit: sum(file.lines, ([, hits]) => hits > 0),
    outcomesTaken: sum(outcomes, ([, hits]) => hits > 0),
    outcomeCount: outcomes.length,
  });
  for (const [line, all] of file.branches) {
    file.outcomes.set(line, [...(file.outcomes.get(line) ?? []), ...all]);
  }
}
data.functions?.forEach((entry, index) => (entry.index = index));

export const sourceLink = (file, line = 0) => `#source/${file}/${line}`;
export const bugLink = (bug, step = data.bugs[bug].steps.length - 1) => `#bug/${bug}/${step}`;
export const pathLink = (entry, path = 0) => `#function/${entry}/${path}`;

/** A place as a link to its line, if it has one. */
export function placeLink(place, text = place.phrase) {
  return place.file == null ? h("span", text) : h("a", { href: sourceLink(place.file, place.line) }, text);
}
