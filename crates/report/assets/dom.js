// The parts that every page is built from. Strings become text nodes, and never markup.

export const data = JSON.parse(document.getElementById("data").textContent);

const SVG_TAGS = new Set(["svg", "g", "path", "line", "rect", "circle", "text", "title"]);

/** `h("a.chip.bad", {href}, "text", child)`. Empty attributes and children are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) element.append(child);
  }
  return element;
}

export const grouped = (number) => number.toLocaleString("en");
export const count = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
export const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);
export const chip = (tone, text, title) => h(`span.chip.${tone}`, { title }, text);
export const ascending = (key) => (a, b) => (key(a) > key(b)) - (key(a) < key(b));

/** One of Lodestone's sentences, with what it has in backticks shown as code. */
export const prose = (text) => text.split(/(?<=^|[ (])`([^`]+)`(?=$|[ .,;:)])/).map((part, index) => (index % 2 ? h("code.word", part) : part));

/** Rounded down, so that 100% means all. */
export const percent = (part, whole) => (whole ? `${Math.floor((100 * part) / whole)}%` : "–");

/** `parts` are `[tone, share]`. */
export function bar(parts, kind = "") {
  const pieces = parts.filter(([, share]) => share > 0);
  return h(`span.bar.${kind}`, pieces.map(([tone, share]) => h(`i.${tone}`, { style: `width:${100 * share}%` })));
}

export function meter(part, whole, tone = "good") {
  return h("span.meter", h("span", percent(part, whole)), bar([[tone, whole ? part / whole : 0]]));
}

export function card(selector, title, remark, ...contents) {
  return h(`section.card.${selector}`, h("h2", title), remark && h("p.faint", remark), contents);
}

export function tile(title, value, remark, tone = "") {
  return h(`div.card.tile.${tone}`, h("span.faint", title), h("b", value), h("span.faint", remark));
}

/** A column is `{title, cell, key?, number?}`. One with a key can be sorted by. */
export function table(columns, items, limit = 12) {
  const body = h("tbody");
  const more = h("button", { click: () => fill((limit += 500)) });
  let rows = items;
  const kind = (column) => (column.number ? "number" : "");
  function fill() {
    const cells = (item) => columns.map((column) => h(`td.${kind(column)}`, column.cell(item)));
    body.replaceChildren(...rows.slice(0, limit).map((item) => h("tr", cells(item))));
    more.hidden = rows.length <= limit;
    more.textContent = `Show ${grouped(Math.min(500, rows.length - limit))} more`;
  }
  const heads = columns.map((column) => {
    const click = () => {
      const sign = head.ariaSort === "ascending" ? -1 : 1;
      heads.forEach((other) => other.removeAttribute("aria-sort"));
      head.ariaSort = sign > 0 ? "ascending" : "descending";
      rows = rows.toSorted((a, b) => sign * ascending(column.key)(a, b));
      fill();
    };
    const head = h(`th.${kind(column)}`, column.key ? h("button", { click }, column.title) : column.title);
    return head;
  });
  fill();
  return h("div", h("table", h("thead", h("tr", heads)), body), more);
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
  dispatchEvent(new Event("theme"));
}

/** Builds the header, and binds `keys`, which are `[key, what it does, action]`. Gives the main element. */
export function frame(subject, navigation, keys) {
  const help = h("dialog", { "aria-label": "Keys" });
  const all = [...keys, ["t", "Switch between light and dark", switchTheme], ["?", "Show these keys", () => help.showModal()]];
  const label = (key) => ({ ArrowLeft: "←", ArrowRight: "→" })[key] ?? key;
  help.append(
    h("table", all.map(([key, text]) => h("tr", h("th", h("kbd", label(key))), h("th", text)))),
    h("button", { click: () => help.close() }, "Close"),
  );
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || help.open) return;
    if (event.target.matches?.("input")) {
      if (event.key === "Escape") event.target.blur();
      return;
    }
    const binding = all.find(([key]) => key === event.key);
    if (binding) {
      event.preventDefault();
      binding[2]();
    }
  });
  const needle = h("svg", { width: 22, height: 22, viewBox: "0 0 22 22", "aria-hidden": true },
    h("circle", { cx: 11, cy: 11, r: 10, fill: "none", stroke: "var(--faint)", "stroke-width": 1.5 }),
    h("path", { d: "M16.5 5.5 13 13 9 9z", fill: "var(--bad)" }),
    h("path", { d: "M5.5 16.5 13 13 9 9z", fill: "var(--accent)" }));
  const main = h("main", { tabindex: -1 });
  document.title = `${subject} · Lodestone`;
  document.body.append(
    h("header", h("h1", needle, "Lodestone"), navigation, h("span.subject.mono", subject),
      h("button", { click: switchTheme }, "Theme"), h("button", { click: () => help.showModal() }, "Keys")),
    main, help);
  return main;
}
