// The Sources card: each file that could feed the agent, and what becomes of it.

import { bar } from "./charts.js";
import { h, muted, pill } from "./dom.js";
import { counted, number } from "./format.js";
import { labelPathsIn } from "./labels.js";

const UNITS = { utf16: "UTF-16 unit", codepoints: "character", lines: "line", bytes: "byte" };
const FATES = { loaded: ["ok", "Loaded"], cut: ["warn", "Cut"], on_demand: ["info", "On demand"], never: ["warn", "Never loaded"] };
const LISTED = 6;

export function sourceList({ sources, onDemandNotes, omittedSources }, label) {
  const list = (some) => h("ul", { class: "stack" }, some.map((source) => sourceRow(source, label)));
  const rest = sources.slice(LISTED);
  const unloaded = rest.filter((source) => ["cut", "never"].includes(source.fate)).length;
  const more = counted(rest.length, "more source") + (unloaded ? `, ${number(unloaded)} of them cut or never loaded` : "");
  return [
    sources.length > 0 ? list(sources.slice(0, LISTED)) : muted("No file is loaded at the start."),
    rest.length > 0 && h("details", {}, h("summary", {}, more), list(rest)),
    onDemandNotes > 0 && muted(`${counted(onDemandNotes, "note")} can be read on demand.`),
    omittedSources > 0 && muted(`Not listed: ${counted(omittedSources, "more note")} that the agent cannot reach.`),
  ];
}

function sourceRow(source, label) {
  const hasLimit = source.limit !== undefined && source.size > 0;
  const fault = faultOf(source);
  const detail = source.detail && labelPathsIn(source.detail, label);
  const facts = [source.role, hasLimit && measure(source), detail, source.borrowed && "checked under another agent"];
  return h(
    "li",
    { class: "load", "data-key": label(source.path) },
    h("div", { class: "line" }, h("code", {}, label(source.path)), pill(...FATES[source.fate])),
    hasLimit && source.fate !== "never" && loadBar(source, fault ?? measure(source)),
    h("small", {}, facts.filter(Boolean).join(" · ")),
    fault && h("small", { class: "fault" }, fault),
  );
}

function loadBar({ size, limit, loaded = size, lostLines, lostFrom = loaded }, description) {
  const [isOver, lost] = [size > limit, size - loaded];
  const head = lostLines ? lostFrom : loaded;
  const parts = [[isOver && !lost ? "full" : "kept", head], ["lost", lost], ["kept", size - head - lost]];
  return bar(parts, Math.max(size, limit), description, isOver ? limit : undefined);
}

function measure({ size, limit, unit, assumed }) {
  if (limit <= 0) return `${counted(size, UNITS[unit])}, and earlier files leave no room`;
  return `${number(size)} of ${counted(limit, UNITS[unit])}${assumed ? " (assumed)" : ""}`;
}

function faultOf({ fate, size, limit, lostLines, blockedLines = [] }) {
  if (fate === "never") return null;
  const ranges = [...blockedLines, lostLines].filter(Boolean);
  if (ranges.length === 0) return fate === "loaded" && size > limit ? "Full: new saves are refused" : null;
  const lines = ranges.map(([first, last]) => (first === last ? first : `${first} to ${last}`));
  const isOne = ranges.length === 1 && ranges[0][0] === ranges[0][1];
  return isOne ? `Line ${lines[0]} never reaches the prompt` : `Lines ${lines.join(", ")} never reach the prompt`;
}
