// The report's first screen: the verdict, the bugs, the coverage, and where the effort went.
import { chart, ticks } from "./chart.js";
import { bar, card, chip, count, data, grouped, h, meter, percent, prose, sum, table, tile } from "./dom.js";
import { STATUSES, TEST, WHY_STOPPED, bugLink, isCovered, linesMissed, obstaclesOf, pathLink, placeLink, routeOf, sourceLink, toneOfBug } from "./model.js";

const total = (of) => sum(data.files, of);
const markerPaths = data.functions?.flatMap((entry) => entry.paths);
const coveredCount = (paths) => sum(paths, (path) => isCovered(path.status));
const seconds = (value) => (value < 1 ? `${Math.round(1000 * value)} ms` : `${Number(value.toPrecision(3))} s`);

function banners() {
  const list = (items) => items.length > 0 && h("ul", items.map((text) => h("li", prose(text))));
  const { summary, problems } = data;
  return [
    problems.length > 0 && card("banner.warn", "This report is partial", null, list(problems)),
    summary && (summary.isComplete
      ? card("banner.good", `Complete: ${summary.verdict}.`, data.functions && "That does not mean that every bug was found.", list(summary.remarks))
      : card("banner.warn", `Not complete: ${summary.verdict}.`, null, list([...summary.advice, ...summary.remarks]))),
  ];
}

function tiles() {
  const share = (title, part, whole, verb) => tile(title, percent(part, whole), `${grouped(part)} of ${grouped(whole)} ${verb}`);
  const { summary, bugs } = data;
  const real = sum(bugs, (bug) => !bug.isFragment);
  const remark = real < bugs.length ? `and ${grouped(bugs.length - real)} in fragments` : real ? `each with its ${TEST}` : "none found";
  return h("div.tiles",
    tile("Bugs", grouped(real), remark, real ? "bad" : ""),
    markerPaths && share("Marker paths", coveredCount(markerPaths), markerPaths.length, "covered"),
    data.hasCoverage && [
      share("Lines", total((file) => file.linesHit), total((file) => file.lines.length), "ran"),
      share("Branches", total((file) => file.outcomesTaken), total((file) => file.outcomeCount), "taken"),
    ],
    summary && !markerPaths && tile("Paths", grouped(summary.paths.completed + summary.paths.failed), `${grouped(summary.paths.failed)} ended in a bug`),
    tile(markerPaths ? "Cases" : "Tests", grouped(data.tests.length), summary ? `in ${seconds(summary.seconds)}` : "so far"));
}

function bugTable() {
  return card("bugs", "Bugs", null, table([
    { title: "Kind", key: (bug) => bug.kind, cell: (bug) => [chip(toneOfBug(bug), bug.kind), " ", bug.isFragment && chip("plain", "fragment"), bug.standing && chip("plain", bug.standing)] },
    { title: "What happens", cell: (bug) => h("a", { href: bugLink(bug.index) }, prose(bug.message)) },
    { title: "Where", key: (bug) => bug.place.phrase, cell: (bug) => h("code", bug.place.phrase) },
  ], data.bugs));
}

function strategyBar(paths, kind) {
  const share = (status) => sum(paths, (path) => path.status === status) / paths.length;
  return bar(Object.entries(STATUSES).map(([status, [tone]]) => [tone, share(status)]), kind);
}

function strategies() {
  const legend = Object.entries(STATUSES).map(([status, [tone, meaning]]) =>
    h("span", chip(tone, status), ` ${grouped(sum(markerPaths, (path) => path.status === status))} `, h("span.faint", meaning)));
  const missed = (entry) => entry.unreached.length;
  return card("strategies", "Marker paths", "By the first strategy that reached each.", strategyBar(markerPaths, "thick"), h("p.legend", legend), h("h3", "Functions"), table([
    { title: "Function", key: (entry) => entry.place.function, cell: (entry) => h("a.mono", { href: pathLink(entry.index) }, entry.place.function) },
    { title: "File", cell: ({ place }) => h("code.faint", data.files[place.file]?.name) },
    { title: "Strategies", cell: (entry) => strategyBar(entry.paths) },
    { title: "Covered", number: true, key: ({ paths }) => paths.length, cell: ({ paths }) => `${coveredCount(paths)} of ${paths.length}` },
    { title: "Not reached", number: true, key: missed, cell: missed },
  ], data.functions.toSorted((a, b) => missed(b) - missed(a))));
}

function unreachedTable(paths) {
  return card("unreached", "Marker paths that were not reached", WHY_STOPPED, table([
    { title: "Function", key: ({ entry }) => entry.place.function, cell: ({ entry }) => h("code", entry.place.function) },
    { title: "Lines", cell: (path) => h("a.mono", { href: pathLink(path.entry.index, path.position) }, routeOf(path)) },
    { title: "What is known", cell: (path) => prose(obstaclesOf(path).join(" ")) },
  ], paths, 8));
}

function progress() {
  const gains = new Array(data.tests.length).fill(0);
  for (const file of data.files) {
    for (const [, hits, firstTest] of file.lines) gains[firstTest] += hits > 0;
  }
  const isTimed = data.summary && data.writtenAt.length === gains.length;
  const when = (test) => (isTimed ? data.writtenAt[test] / 1000 : test + 1);
  const end = Math.max(when(gains.length - 1), isTimed ? data.summary.seconds : 0);
  const lines = total((file) => file.lines.length);
  const across = { low: 0, high: end, ticks: (pixels) => ticks(0, end, pixels / 90).filter((at) => isTimed || at % 1 === 0), label: isTimed ? (value) => (end < 1 ? seconds(value) : `${value} s`) : grouped };
  const high = [1, 2, 5, 10, 20, 50, 100].find((top) => top * lines >= 100 * total((file) => file.linesHit));
  const up = { low: 0, high, ticks: () => ticks(0, high, 5), label: (value) => `${value}%` };
  const title = isTimed ? "Coverage over time" : `Coverage by ${TEST}`;
  const picture = chart({ name: title, height: 190, across, up }, (x, y) => {
    let covered = 0;
    const heights = gains.map((gain) => y((100 * (covered += gain)) / lines));
    const steps = gains.flatMap((gain, test) => (gain ? `H${x(when(test))}V${heights[test]}` : []));
    const curve = `M${x(0)} ${y(0)}${steps.join("")}H${x(end)}`;
    const dots = data.bugs.map((bug) => [bug, data.tests.indexOf(bug.test)]).filter(([, test]) => test >= 0);
    return h("g.accent", h("path.area", { d: `${curve}V${y(0)}z` }), h("path.curve", { d: curve }), dots.map(([bug, test]) =>
      h(`circle.dot.${toneOfBug(bug)}`, { cx: x(when(test)), cy: heights[test], r: 5 }, h("title", `${bug.kind} in ${bug.place.phrase}`))));
  });
  return card("progress", title, `The lines that the ${TEST}s so far had run.${data.bugs.length ? " A dot is a bug." : ""}`, picture);
}

function fileTable() {
  return card("files", "Files", null, table([
    { title: "File", key: (file) => file.name, cell: (file) => h("a.mono", { href: sourceLink(file.index) }, file.name) },
    { title: "Lines", key: (file) => file.linesHit / file.lines.length, cell: (file) => meter(file.linesHit, file.lines.length) },
    { title: "Branches", key: (file) => file.outcomesTaken / file.outcomeCount || 0, cell: (file) => meter(file.outcomesTaken, file.outcomeCount) },
    { title: "Lines not run", number: true, key: linesMissed, cell: (file) => grouped(linesMissed(file)) },
  ], data.files.filter((file) => file.lines.length).sort((a, b) => linesMissed(b) - linesMissed(a))));
}

function gapTable() {
  return card("gaps", "Gaps", "Where paths were lost. Bugs behind these places may have been missed.", table([
    { title: "Reason", cell: (gap) => chip("warn", gap.reason) },
    { title: "Cause", cell: (gap) => prose(gap.detail) },
    { title: "Where", cell: (gap) => h("code", placeLink(gap.place)) },
    { title: "Paths", number: true, key: (gap) => gap.count, cell: (gap) => grouped(gap.count) },
  ], data.gaps.toSorted((a, b) => b.count - a.count)));
}

function loopTable() {
  const outcome = (loop) => {
    if (loop.calledOff) return chip("warn", "merged, then undone", "Its paths were quicker one by one.");
    return loop.saved ? chip("good", "merged") : chip("plain", "not merged", "Its paths were too few, or too unlike.");
  };
  return card("loops", "Loops", "Where the paths through a loop were tried as one.", table([
    { title: "Loop", cell: (loop) => h("code", placeLink(loop.place)) },
    { title: "Outcome", cell: outcome },
    { title: "Attempts", number: true, cell: (loop) => grouped(loop.regions) },
    { title: "States saved", number: true, cell: (loop) => grouped(loop.saved) },
  ], data.loops, 8));
}

function hotspotCards() {
  const lists = [["Where paths forked", data.forks, "fork"], ["Where time went", data.time, "sample"]]
    .map(([title, spots, noun]) => [title, spots, noun, Math.round(spots[0]?.count / spots[0]?.share)])
    .filter(([, , noun, all]) => all >= (noun === "fork" ? 1 : 10));
  return lists.map(([title, spots, noun, all]) => card(lists.length > 1 ? "half" : "", title, `Of ${count(all, noun)}.`, table([
    { title: "Place", cell: (spot) => h("code", placeLink(spot.place), spot.callee && ` → ${spot.callee}`) },
    { title: "Share", cell: (spot) => meter(spot.share, 1, "accent") },
  ], spots, 6)));
}

export function overview() {
  const hasLines = total((file) => file.lines.length) > 0;
  const unreached = data.functions?.flatMap((entry) => entry.unreached) ?? [];
  return h("div.sheet", banners(), tiles(),
    data.bugs.length > 0 && bugTable(),
    unreached.length > 0 && unreachedTable(unreached),
    markerPaths?.length > 0 && strategies(),
    hasLines && data.tests.length > 0 && progress(),
    hasLines && fileTable(),
    data.gaps.length > 0 && gapTable(),
    data.loops.length > 0 && loopTable(),
    hotspotCards());
}
