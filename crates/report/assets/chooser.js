// A list of files, bugs or functions that the reader can filter and order.
import { ascending, count, grouped, h } from "./dom.js";

const MOST_LISTED = 300;

export const listItem = (href, ...contents) => h("li", h("a", { href }, contents));

/** Marks one link of a list as the current one. */
export function markCurrent(list, link) {
  list.querySelector("[aria-current]")?.removeAttribute("aria-current");
  link?.setAttribute("aria-current", "true");
}

export class Chooser {
  /** The filter looks in an item's `text`. `orders` has a sort key for each name, and the first is the default. */
  constructor({ noun, items, text, remark, link, orders }) {
    Object.assign(this, { noun, items, text, remark, link, orders });
    const keydown = (event) => event.key === "Enter" && this.list.querySelector("a")?.click();
    this.filter = h("input", { type: "search", placeholder: "Filter (f)", "aria-label": `Filter the ${noun}s`, input: () => this.arrange(), keydown });
    this.order = h("select", { "aria-label": `Order of the ${noun}s`, change: () => this.arrange() }, Object.keys(orders).map((name) => h("option", name)));
    this.list = h("ul.list");
    this.tally = h("p.faint");
    this.element = h(`div.chooser.${items.length < 2 ? "single" : ""}`, h("div.controls", this.filter, this.order), this.list, this.tally);
    this.arrange();
  }

  arrange() {
    const words = this.filter.value.toLowerCase().split(" ");
    const matching = this.items.filter((item) => words.every((word) => this.text(item).toLowerCase().includes(word)));
    this.arranged = matching.sort(ascending(this.orders[this.order.value]));
    this.fill(0);
    this.list.scrollTop = 0;
  }

  fill(start) {
    const listed = this.arranged.slice(start, start + MOST_LISTED);
    const rows = listed.map((item) => listItem(this.link(item), h("span.pair", h("span.wide.mono", this.text(item)), this.remark(item))));
    this.links = new Map(listed.map((item, index) => [item, rows[index].firstChild]));
    this.list.replaceChildren(...rows);
    markCurrent(this.list, this.links.get(this.current));
    const all = count(this.items.length, this.noun);
    this.tally.textContent = listed.length < this.items.length ? `Showing ${grouped(listed.length)} of ${all}.` : `${all}.`;
  }

  choose(item) {
    this.current = item;
    const position = this.arranged.indexOf(item);
    if (position >= 0 && !this.links.has(item)) this.fill(Math.max(0, position - MOST_LISTED / 2));
    markCurrent(this.list, this.links.get(item));
    this.links.get(item)?.scrollIntoView({ block: "nearest" });
  }

  /** Goes round the items that the filter leaves, in their order. With no `item`, gives the first. */
  neighbour(item, direction) {
    const position = this.arranged.indexOf(item);
    return this.arranged.at(position < 0 ? 0 : (position + direction) % this.arranged.length);
  }
}
