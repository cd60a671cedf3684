// The view of a function's marker paths.
import { Chooser, listItem } from "./chooser.js";
import { chip, count, data, h, prose } from "./dom.js";
import { NO_FILE, STATUSES, WHY_STOPPED, isCovered, obstaclesOf, pathLink, routeOf } from "./model.js";

export const functionChooser = new Chooser({
  noun: "function",
  items: data.functions ?? [],
  text: (entry) => entry.place.phrase,
  remark: ({ unreached }) => unreached.length > 0 && chip("bad", `${unreached.length} not reached`),
  link: (entry) => pathLink(entry.index),
  orders: { "Most not reached": (entry) => -entry.unreached.length, "By name": (entry) => entry.place.function, "As in the program": (entry) => entry.index },
});

export function functionView({ index, place, paths }) {
  const file = data.files[place.file] ?? NO_FILE;
  const steps = h("ol.list.steps", paths.map((path) => listItem(pathLink(index, path.position),
    h("span.pair", h("span.wide.mono", routeOf(path)), chip(STATUSES[path.status][0], path.status)))));
  const panel = [h("h2.mono", place.function), h("h3", `${count(paths.length, "marker path")} (j and k)`), steps];
  function at(position) {
    const path = paths[position];
    if (!path) return { file, line: place.line, decorate: () => ({}) };
    const { status, lines } = path;
    const [tone, meaning] = STATUSES[status];
    const why = status === "not reached" ? [...obstaclesOf(path), WHY_STOPPED] : [];
    const note = [tone, prose([`${status}: ${meaning}.`, ...why].join(" "))];
    const first = lines[0] ?? place.line;
    const decorate = (line) => ({
      ...(lines.includes(line) && { tone, gutter: lines.indexOf(line) + 1 }),
      notes: line === first ? [note] : [],
    });
    const describe = `The margin numbers the lines that the path ${isCovered(status) ? "passes" : "would pass"}.`;
    return { file, line: first, decorate, describe };
  }
  return { panel, steps, at };
}
