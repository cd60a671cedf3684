// Names the conditions of a line by their source text, and says where each has led.
//
// It never says "true" or "false", since the compiler swaps the two for `!` and inside macros.
import { linesOf } from "./code.js";
import { grouped, h } from "./dom.js";

const LEXEME = /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\/\/.*|\/\*.*?(?:\*\/|$)|&&|\|\||::|[=!<>]=|\w+|\S/g;
const DIVIDERS = new Set(["&&", "||", "?", ":", ";", ",", "=", "{", "}", "else", "do", "if", "while", "match"]);
const HEADS = new Set(["if", "while", "for", "switch"]);
const LONGEST_OPERAND = 80;

/** The range of the operand or the statement around a column, which counts characters from one. */
function operandAt(text, column) {
  const offset = [...text].slice(0, column - 1).join("").length;
  const lexemes = [...text.matchAll(LEXEME)].filter(([lexeme]) => !/^\/[/*]/.test(lexeme));
  const middle = lexemes.findIndex((lexeme) => lexeme.index + lexeme[0].length > offset);
  if (!column || middle < 0) return null;
  const nesting = (index) => ({ "(": 1, "[": 1, ")": -1, "]": -1 })[lexemes[index][0][0]] ?? 0;
  const edge = (direction) => {
    let [last, depth] = [middle, Math.max(0, direction * nesting(middle))];
    for (let index = middle + direction; lexemes[index]; index += direction) {
      depth += direction * nesting(index);
      if (depth < 0 || (depth === 0 && DIVIDERS.has(lexemes[index][0]))) break;
      // Going left, the parentheses of `if (...)` belong to another statement.
      if (direction < 0 && depth === 0 && nesting(index) && HEADS.has(lexemes[index - 1]?.[0])) break;
      if (depth === 0) last = index;
    }
    return lexemes[last];
  };
  const [first, last] = [edge(-1), edge(1)];
  return [first.index, last.index + last[0].length];
}

function quoteAt(file, [line, column]) {
  const text = linesOf(file)[line - 1] ?? "";
  const range = operandAt(text, column);
  const quote = range && text.slice(...range);
  return quote && h("code", quote.length > LONGEST_OPERAND ? `${quote.slice(0, LONGEST_OPERAND)}…` : quote);
}

const isPartial = (branch) => branch.outcomes.some(({ hits }) => hits === 0);

/** The branches of a line that never went one of their ways. */
export const partialBranches = (file, line) => (file.branchesAt.get(line) ?? []).filter(isPartial);

/** Marks for the code, under the conditions of those branches. */
export function conditionMarks(file, line) {
  const ranges = partialBranches(file, line).map(({ condition }) => condition[0] === line && operandAt(linesOf(file)[line - 1] ?? "", condition[1]));
  return ranges.filter(Boolean).map((range) => [...range, "missed"]);
}

/** "`a > 0` went to line 4 (2×), never to line 6." */
export function describeBranch(file, line, { condition, outcomes }) {
  const unquoted = condition[0] ? `The condition at column ${condition[1]}` : "The whole condition";
  const name = [quoteAt(file, condition) ?? unquoted, condition[0] && condition[0] !== line ? ` in line ${condition[0]}` : ""];
  if (outcomes.every(({ hits }) => hits === 0)) return [name, " was never tested."];
  const own = condition[0] === line && operandAt(linesOf(file)[line - 1] ?? "", condition[1]);
  const way = (to, index) => {
    if (to[0] && to[0] !== line) return `to line ${to[0]}`;
    const range = to[0] && operandAt(linesOf(file)[line - 1] ?? "", to[1]);
    // All the code of a macro has one place, which tells its ways apart no better than no place.
    if (!range || (own && range[0] < own[1] && own[0] < range[1])) return index ? "another way" : "one way";
    return ["to ", quoteAt(file, to)];
  };
  const ways = outcomes.toSorted((a, b) => !a.hits - !b.hits).map(({ to, hits }, index) =>
    [index ? ", " : " went ", hits ? [way(to, index), ` (${grouped(hits)}×)`] : ["never ", way(to, index)]]);
  return [name, ways, "."];
}
