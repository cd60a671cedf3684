// Indexes the report's data, and says how its parts link to each other.
import { ascending, data, h, sum } from "./dom.js";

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
  const outcomes = file.branches.flatMap(([, , all]) => all);
  Object.assign(file, {
    index,
    counts: new Map(file.lines.map(([line, hits, firstTest]) => [line, { hits, firstTest }])),
    branchesAt: new Map(),
    lastLine: file.lines.at(-1)?.[0] ?? 0,
    linesHit: sum(file.lines, ([, hits]) => hits > 0),
    outcomesTaken: sum(outcomes, ([, hits]) => hits > 0),
    outcomeCount: outcomes.length,
  });
  // The compiler puts the last branch of `a && b` at the start of the whole, so it would come first.
  const order = ([, [line, column]]) => (line ? line + column / 1e6 : Infinity);
  for (const [line, condition, all] of file.branches.toSorted(ascending(order))) {
    const branch = { condition, outcomes: all.map(([to, hits]) => ({ to, hits })) };
    file.branchesAt.set(line, [...(file.branchesAt.get(line) ?? []), branch]);
  }
}
data.bugs.forEach((bug, index) => (bug.index = index));
data.functions?.forEach((entry, index) => {
  entry.index = index;
  entry.paths = entry.paths.map(([status, lines, obstacles], position) => ({ entry, position, status, lines, obstacles }));
  entry.unreached = entry.paths.filter((path) => path.status === "not reached");
});

export const NO_FILE = { name: "No source", text: "", lines: [], counts: new Map(), branchesAt: new Map() };

export const linesMissed = (file) => file.lines.length - file.linesHit;
export const toneOfBug = (bug) => (bug.isFragment ? "warn" : "bad");
export const routeOf = ({ lines }) => (lines.length ? lines.join(" → ") : "no lines");

/** What is known of why a marker path was not reached, as sentences. */
export function obstaclesOf({ entry: { place, paths }, lines, obstacles }) {
  // A bug is no obstacle on a line that a covered path gets past.
  const isPassed = (line) => paths.some((path) => isCovered(path.status) && path.lines.slice(0, -1).includes(line));
  const bugs = data.bugs.filter((bug) => bug.place.file === place.file && bug.place.function === place.function && lines.includes(bug.place.line) && !isPassed(bug.place.line));
  return [...obstacles, ...bugs.map((bug) => `A case ends on its line ${bug.place.line}, with ${bug.kind}.`)];
}

/** Why `cover` tried no longer for the marker paths that it did not reach. */
export const WHY_STOPPED = {
  exhausted: "The search gave up without finding a case or proving that there is none.",
  time: "Time ran out before the search found a case or proved that there is none.",
}[data.summary?.stop] ?? "The run was stopped, or is still going, so the search was not finished.";

export const sourceLink = (file, line = 0) => `#source/${file}/${line}`;
export const bugLink = (bug, step = data.bugs[bug].steps.length - 1) => `#bug/${bug}/${step}`;
export const pathLink = (entry, path = data.functions[entry].unreached[0]?.position ?? 0) => `#function/${entry}/${path}`;

/** A place as a link to its line, if it has one. */
export function placeLink(place, text = place.phrase) {
  return place.file == null ? h("span", text) : h("a", { href: sourceLink(place.file, place.line) }, text);
}
