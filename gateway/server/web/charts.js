// Draws the sparklines, the charts over time and the bars.
import { h } from "./dom.js";
import { counted, number, size, when } from "./format.js";

// Both coordinates of a point run from 0 to 1.
function plot(points, attributes) {
  const line = points.map(([x, y], at) => `${at ? "L" : "M"}${(100 * x).toFixed(2)} ${(98 - 96 * y).toFixed(2)}`).join("");
  return h(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", ...attributes },
    h("path", { class: "area", d: `${line}V100H0Z` }),
    h("path", { class: "stroke", d: line }),
  );
}

// The line ends at the present figure, which the last pass may not have seen.
export function sparkline(passes, present) {
  const values = [...passes, present];
  const top = Math.max(...values, 1);
  const label = `Errors and warnings over ${passes.length} passes: from ${values[0]} to ${present} now`;
  const points = values.map((value, at) => [at / (values.length - 1), value / top]);
  const line = plot(points, { class: `trend ${values.at(-1) ? "warn" : "ok"}`, "aria-label": label });
  return h("span", { class: "name", title: label }, line, h("small", {}, `${values[0]} → ${present} in ${passes.length} passes`));
}

// Draws one figure of the `passes`, with its name, its period and a scale that starts at zero. The last is the present.
function timeChart(name, passes, valueOf, words, tone) {
  const values = passes.map(valueOf);
  const times = passes.map((pass) => Date.parse(pass.at));
  const [top, span] = [Math.max(...values, 1), Math.max(times.at(-1) - times[0], 1)];
  const points = values.map((value, at) => [(times[at] - times[0]) / span, value / top]);
  const description = `${name} over ${duration(span)}: from ${words(values[0])} to ${words(values.at(-1))}`;
  return h(
    "figure",
    { class: "over-time" },
    h("figcaption", { class: "line" }, h("strong", {}, `${name}: ${words(values.at(-1))}`), h("small", {}, `over ${duration(span)}`)),
    h("div", { class: "scale" }, h("small", {}, words(top)), h("small", {}, words(0))),
    plot(points, { class: `chart ${tone}`, "aria-label": description }),
    h("div", { class: "line period" }, h("small", {}, when(times[0])), h("small", {}, "now")),
  );
}

function duration(milliseconds) {
  const minutes = Math.max(Math.round(milliseconds / 60_000), 1);
  if (minutes < 120) return counted(minutes, "minute");
  return minutes < 48 * 60 ? counted(Math.round(minutes / 60), "hour") : counted(Math.round(minutes / (24 * 60)), "day");
}

export function sizeChart(passes) {
  if (passes[0].bytes === undefined) return timeChart("Records", passes, (pass) => pass.records ?? 0, number, "ok");
  return timeChart("Size of the notes", passes, (pass) => pass.bytes ?? 0, size, "ok");
}

export function faultChart(passes) {
  return timeChart("Errors and warnings", passes, ({ summary }) => summary.errors + summary.warnings, number, "faults");
}

// `parts` are [class, amount] pairs, drawn left to right as shares of `whole`.
export function bar(parts, whole, label, mark) {
  const percent = (amount) => `${(100 * amount) / Math.max(whole, 1)}%`;
  return h(
    "div",
    { class: "bar", role: "img", "aria-label": label },
    parts.map(([kind, amount]) => amount > 0 && h("span", { class: kind, style: { width: percent(amount) } })),
    mark !== undefined && h("i", { class: "mark", title: "The limit", style: { left: percent(mark) } }),
  );
}
