// The page of `trace evaluate`: a box of accuracies for each program and decoder, then every input.
import { chart, ticks } from "./chart.js";
import { card, chip, count, data, frame, grouped, h, sum, table } from "./dom.js";

const TONES = { guided: "accent", stateless: "purple" };

/** Never rounded up to 100%, which means no error. */
const exact = (share) => (share == null ? "–" : `${Math.min(100 * share, share < 1 ? 99.99 : 100).toFixed(2)}%`);

const nameOf = ({ program, snr }) => (data.every((other) => other.snr === snr) ? program : `${program}, ${snr} dB`);

function quantile(sorted, share) {
  const position = share * (sorted.length - 1);
  const [below, above] = [sorted[Math.floor(position)], sorted[Math.ceil(position)]];
  return below + (above - below) * (position % 1);
}

const series = data.flatMap((evaluation, group) => evaluation.decoders.map((decoder, column) => {
  const values = evaluation.inputs.map((input) => input.accuracy[column] ?? 0).sort((a, b) => a - b);
  const [lower, median, upper] = [0.25, 0.5, 0.75].map((share) => quantile(values, share));
  const near = values.filter((value) => Math.abs(value - (lower + upper) / 2) <= 2 * (upper - lower) + 1e-12);
  const mean = sum(values, (value) => value) / values.length;
  return { evaluation, group, decoder, column, values, lower, median, upper, mean, whiskers: [near[0], near.at(-1)] };
})).filter(({ values }) => values.length);

function boxes() {
  const low = Math.min(95, 5 * Math.floor(20 * Math.min(...series.map(({ values }) => values[0]))));
  const up = { low, high: 100, ticks: () => ticks(low, 100, 6), label: (value) => `${value}%` };
  const across = { low: -0.5, high: data.length - 0.5, ticks: () => data.map((_, index) => index), label: (index) => nameOf(data[index]) };
  const longestName = Math.max(...data.map((evaluation) => nameOf(evaluation).length));
  const leastWidth = 70 + data.length * Math.max(80, 7 * longestName);
  return chart({ name: "Accuracy by program and decoder", leastWidth, height: 360, across, up }, (x, y) => series.map((one) => {
    const pitch = Math.min(150, (0.7 * (x(1) - x(0))) / one.evaluation.decoders.length);
    const middle = x(one.group) + pitch * (one.column - (one.evaluation.decoders.length - 1) / 2);
    const at = (share) => y(100 * share);
    const level = (share, half) => `M${middle - half} ${at(share)}h${2 * half}`;
    const [least, most] = one.whiskers;
    const outliers = new Set(one.values.filter((value) => value < least || value > most));
    return h(`g.series.${TONES[one.decoder]}`, h("title", `${one.decoder}: median ${exact(one.median)}`),
      h("path.curve", { d: `M${middle} ${at(least)}V${at(most)}${level(least, pitch / 8)}${level(most, pitch / 8)}` }),
      h("rect.box", { x: middle - pitch / 3, width: (2 * pitch) / 3, y: at(one.upper), height: at(one.lower) - at(one.upper) }),
      h("path.curve", { d: level(one.median, pitch / 3), style: "stroke-width:3" }),
      [...outliers].map((value) => h("circle.dot", { cx: middle, cy: at(value), r: 4 }, h("title", exact(value)))));
  }));
}

function figures() {
  const share = (title, of) => ({ title, number: true, key: of, cell: (one) => exact(of(one)) });
  return table([
    { title: "Program", cell: (one) => h("code", nameOf(one.evaluation)) },
    { title: "Decoder", cell: (one) => chip(TONES[one.decoder], one.decoder) },
    { title: "Inputs", number: true, cell: (one) => grouped(one.values.length) },
    share("Worst", (one) => one.values[0]), share("Lower quartile", (one) => one.lower), share("Median", (one) => one.median),
    share("Upper quartile", (one) => one.upper), share("Mean", (one) => one.mean), share("No signal", (one) => one.evaluation.floor),
  ], series, 50);
}

function inputs({ program, origin, snr, decoders, inputs: all, skipped }) {
  const worst = (input) => Math.min(...input.accuracy);
  return card("inputs", program, `${count(all.length, "input")}, the least accurate first. The recordings are ${origin}, at ${snr ?? "infinite"} dB.`, table([
    { title: "Line", key: (input) => input.line, cell: (input) => input.line },
    { title: "Arguments", cell: (input) => h("code", input.arguments.join(" ")) },
    { title: "Blocks", number: true, key: (input) => input.length, cell: (input) => grouped(input.length ?? 0) },
    ...decoders.map((title, column) => ({ title, number: true, key: (input) => input.accuracy[column], cell: (input) => exact(input.accuracy[column]) })),
  ], all.toSorted((a, b) => worst(a) - worst(b)), 8),
  skipped.length > 0 && [h("h3", `${count(skipped.length, "input")} left out`), table([
    { title: "Line", cell: (input) => input.line },
    { title: "Reason", cell: (input) => input.reason },
  ], skipped, 5)]);
}

const decoders = [...new Set(series.map(({ decoder }) => decoder))];
frame(data.map(nameOf).join("; "), null, []).append(h("div.sheet",
  card("banner.warn", "These accuracies are simulated.", "They are for a simulated device and channel, and a real board will differ."),
  series.length > 0 && card("spread", "Accuracy of the predicted paths",
    "1 - edit distance / length, for each input. A box spans the quartiles, whiskers reach 1.5 times its height, and dots lie beyond.",
    h("p.legend", decoders.map((decoder) => chip(TONES[decoder], decoder))), boxes(), figures()),
  data.map(inputs)));
