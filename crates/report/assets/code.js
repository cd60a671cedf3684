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

function highlighted(line, inComment) {
  const prefix = inComment ? "/* " : "";
  const text = prefix + (line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE)}…` : line);
  const parts = [];
  let done = prefix.length;
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    const kind = kindOf(token);
    if (!kind) continue;
    const start = Math.max(index, done);
    parts.push(text.slice(done, start), h(`span.${kind}`, text.slice(start, (done = index + token.length))));
  }
  return [parts, text.slice(done)];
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
      if (row && getSelection().isCollapsed) choose(Number(row.dataset.line));
    };
    this.element = h("div.code", { tabindex: 0, role: "region", "aria-label": "Source", click, scroll: () => this.draw() }, this.rows);
    new ResizeObserver(() => this.draw()).observe(this.element);
  }

  /** `decorate` gives a line's `{tone, gutter, chips}`. The view scrolls only if `line` is out of sight. */
  show(file, line, decorate) {
    const isNew = file !== this.file;
    file.inComment ??= commentStarts(linesOf(file));
    Object.assign(this, { file, line, decorate, drawn: null });
    this.length = Math.max(linesOf(file).length, file.lastLine ?? 0, line);
    this.rows.style.height = `${this.length * ROW}px`;
    const { scrollTop, clientHeight } = this.element;
    const top = (line - 1) * ROW;
    if (isNew || top < scrollTop + ROW || top > scrollTop + clientHeight - 3 * ROW) {
      this.element.scrollTop = top - clientHeight / 3;
    }
    this.draw();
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
    this.rows.replaceChildren(...Array.from({ length: end - first }, (_, index) => this.row(first + index + 1)));
  }

  row(line) {
    const { tone = "", gutter, chips } = this.decorate(line);
    return h(`div.row.${tone}.${line === this.line ? "current" : ""}`, { "data-line": line },
      h("span.line", line), h("span.hits", gutter),
      h("span.text", highlighted(linesOf(this.file)[line - 1] ?? "", this.file.inComment[line - 1])), chips);
  }
}
