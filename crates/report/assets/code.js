// Shows a C file. Of a long one only the rows near the screen exist, so any length scrolls smoothly.
import { clamp, h } from "./dom.js";

/** As `--row` in the style sheet. */
const ROW = 20;
/** Up to this length every row exists, so that the browser's own search finds it. */
const ALL_ROWS = 1500;
const LONGEST_LINE = 2000;

const KEYWORDS = new Set(`auto bool break case char const continue default do double else enum extern float for goto
  if inline int long register restrict return short signed sizeof static struct switch typedef union unsigned void
  volatile while _Bool`.split(/\s+/));
const TOKEN = /\/\*.*?(?:\*\/|$)|\/\/.*|"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'|^\s*#\s*\w+|\w+/g;

const opensComment = (token) => token.startsWith("/*") && (token.length < 4 || !token.endsWith("*/"));

function kindOf(token) {
  if (token[0] === "/") return "comment";
  if (/^["'\d]/.test(token)) return "literal";
  if (token.includes("#")) return "directive";
  return KEYWORDS.has(token) ? "keyword" : null;
}

/** For each line, whether it begins inside a comment. */
function commentStarts(lines) {
  let inside = false;
  return lines.map((line) => {
    const before = inside;
    if (line.includes(inside ? "*/" : "/*")) {
      inside = opensComment(((inside ? "/* " : "") + line).match(TOKEN)?.at(-1) ?? "");
    }
    return before;
  });
}

/** `marks` are `[start, end, class]`, and may overlap the tokens and each other. */
function highlighted(line, inComment, marks) {
  const prefix = inComment ? "/* " : "";
  const text = prefix + (line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE)}…` : line);
  const classes = new Array(text.length).fill("");
  for (const { 0: token, index } of text.matchAll(TOKEN)) classes.fill(kindOf(token) ?? "", index, index + token.length);
  for (const [start, end, name] of marks) {
    for (let at = prefix.length + start; at < Math.min(prefix.length + end, text.length); at++) classes[at] += `.${name}`;
  }
  const parts = [];
  for (let start = prefix.length, end = start; start < text.length; start = end) {
    while (classes[end] === classes[start]) end++;
    parts.push(classes[start] ? h(`span.${classes[start]}`, text.slice(start, end)) : text.slice(start, end));
  }
  return parts;
}

/** There are none for a file that was not found. */
export function linesOf(file) {
  return (file.split ??= file.text?.split("\n") ?? []);
}

export class CodeView {
  /** `choose` is told of a line that the user clicks. */
  constructor(choose) {
    this.rows = h("div");
    const click = (event) => {
      const row = event.target.closest(".row");
      if (row && !event.target.closest("a") && getSelection().isCollapsed) choose(Number(row.dataset.line));
    };
    this.element = h("div.code", { tabindex: 0, role: "region", "aria-label": "Source", click, scroll: () => this.draw() }, this.rows);
    new ResizeObserver(() => this.draw()).observe(this.element);
  }

  /**
   * `decorate` gives a line's `{tone, gutter, chips, marks, notes}`. A note is `[tone, contents]`, and
   * wraps below its line. The view scrolls only if `line` is out of sight.
   */
  show(file, line, decorate) {
    const isNew = file !== this.file;
    file.inComment ??= commentStarts(linesOf(file));
    Object.assign(this, { file, line, decorate, drawn: null });
    this.length = Math.max(linesOf(file).length, file.lastLine ?? 0, line);
    this.rows.style.minHeight = `${this.length * ROW}px`;
    const { scrollTop, clientHeight } = this.element;
    const top = (line - 1) * ROW;
    if (isNew || top < scrollTop + ROW || top > scrollTop + clientHeight - 3 * ROW) {
      this.element.scrollTop = top - clientHeight / 3;
    }
    this.draw();
    this.reveal();
  }

  /** Notes make rows uneven, so the last part of the way is measured. */
  reveal() {
    const row = this.rows.querySelector(".current");
    if (!row) return;
    let last = row;
    while (last.nextElementSibling?.matches(".note")) last = last.nextElementSibling;
    const { element } = this;
    const top = element.getBoundingClientRect().top;
    element.scrollTop += Math.max(0, last.getBoundingClientRect().bottom - top - element.clientHeight);
    element.scrollTop += Math.min(0, row.getBoundingClientRect().top - top);
  }

  draw() {
    if (!this.file) return;
    const { scrollTop, clientHeight } = this.element;
    const near = (pixels) => clamp(50 * Math.round(pixels / ROW / 50), 0, this.length);
    const [first, end] = this.length <= ALL_ROWS
      ? [0, this.length]
      : [near(scrollTop - 100 * ROW), near(scrollTop + clientHeight + 100 * ROW)];
    if (this.drawn === `${first}-${end}`) return;
    this.drawn = `${first}-${end}`;
    this.rows.style.paddingTop = `${first * ROW}px`;
    this.rows.replaceChildren(...Array.from({ length: end - first }, (_, index) => this.row(first + index + 1)).flat());
  }

  row(line) {
    const { tone = "", gutter, chips, marks = [], notes = [] } = this.decorate(line);
    const row = h(`div.row.${tone}.${line === this.line ? "current" : ""}`, { "data-line": line },
      h("span.line", line), h("span.hits", gutter),
      h("span.text", highlighted(linesOf(this.file)[line - 1] ?? "", this.file.inComment[line - 1], marks)), chips);
    return [row, ...notes.map(([own, contents]) => h(`div.note.${own}`, contents))];
  }
}
