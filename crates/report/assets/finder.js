// Finds text in all the files, and lists the lines that have it.
import { listItem, markCurrent } from "./chooser.js";
import { linesOf } from "./code.js";
import { count, data, grouped, h } from "./dom.js";
import { sourceLink } from "./model.js";

const MOST_MATCHES_LISTED = 200;
/** How many characters are listed on either side of a match. */
const CONTEXT = 60;

export class Finder {
  /** `place` gives the reader's `{file, line}`, `visit` goes to one, and `changed` is told of a new search. */
  constructor(place, visit, changed) {
    Object.assign(this, { place, visit, pattern: null, matches: [] });
    this.input = h("input", {
      type: "search", placeholder: "Find text or line (/)", "aria-label": "Find text in all files, or a line number",
      input: () => changed(this.search()),
      keydown: (event) => {
        if (event.key === "Enter") this.next(event.shiftKey ? -1 : 1);
        else if (event.key === "Escape") changed(this.search((this.input.value = "")));
      },
    });
    this.tally = h("p.faint", { role: "status" });
    this.list = h("ul.list");
    this.results = h("div.matches", { hidden: true }, this.tally, this.list);
  }

  get isLineNumber() { return /^\d+$/.test(this.input.value); }

  search() {
    const text = this.input.value;
    this.pattern = text ? new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi") : null;
    this.matches = [];
    for (const file of text ? data.files : []) {
      linesOf(file).forEach((line, index) => line.search(this.pattern) >= 0 && this.matches.push({ file, line: index + 1 }));
    }
    const listed = this.matches.slice(0, MOST_MATCHES_LISTED);
    const files = new Set(this.matches.map((match) => match.file)).size;
    this.tally.textContent = [
      files ? `${count(this.matches.length, "line")} in ${count(files, "file")}.` : `No file has “${text}”.`,
      listed.length < this.matches.length && `The first ${grouped(listed.length)} are listed.`,
      this.isLineNumber ? `Enter goes to line ${text}.` : files && "Enter goes to the next, and Escape closes the list.",
    ].filter(Boolean).join(" ");
    this.list.replaceChildren(...listed.map((match) => this.item(match)));
    this.results.hidden = !text;
  }

  item({ file, line }) {
    const text = linesOf(file)[line - 1];
    const [[start, end]] = this.marks(file, line);
    const before = (start > CONTEXT ? "…" : "") + text.slice(Math.max(0, start - CONTEXT), start).trimStart();
    const after = text.slice(end, end + CONTEXT) + (text.length > end + CONTEXT ? "…" : "");
    return listItem(sourceLink(file.index, line),
      h("span.mono", h("span.faint", `${file.name}:${line}  `), before, h("span.found", text.slice(start, end)), after));
  }

  /** The matches in a line, as marks for the code. */
  marks(file, line) {
    const found = this.pattern ? (linesOf(file)[line - 1] ?? "").matchAll(this.pattern) : [];
    return Array.from(found, (match) => [match.index, match.index + match[0].length, "found"]);
  }

  /** Goes round all the files. */
  next(direction) {
    const { file, line } = this.place();
    if (this.isLineNumber) return this.visit({ file, line: Number(this.input.value) });
    const isAhead = (match) => direction * (match.file.index - file.index || match.line - line) > 0;
    const match = direction > 0 ? (this.matches.find(isAhead) ?? this.matches[0]) : (this.matches.findLast(isAhead) ?? this.matches.at(-1));
    if (!match) return;
    this.visit(match);
    const link = this.list.children[this.matches.indexOf(match)]?.firstChild;
    markCurrent(this.list, link);
    link?.scrollIntoView({ block: "nearest" });
  }
}
