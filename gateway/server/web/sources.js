// The Sources and Skills cards: each file that could feed the agent, and what becomes of it.

import { bar } from "./charts.js";
import { h, muted, pill } from "./dom.js";
import { counted, number, tokenCount, withoutPaths } from "./format.js";
import { labelPathsIn } from "./labels.js";

const UNITS = { utf16: "UTF-16 unit", codepoints: "character", lines: "line", bytes: "byte" };
const FATES = { loaded: ["ok", "Loaded"], cut: ["warn", "Cut"], on_demand: ["info", "On demand"], never: ["warn", "Never loaded"] };
const SKILL_FATES = { loaded: ["ok", "Listed"], cut: ["warn", "Cut"], never: ["warn", "Not listed"] };
const LISTED = 6;

export function sourceList({ sources, onDemandNotes, omittedSources }, label) {
  const labelOf = numbering(sources, label);
  const urgency = (source) => (source.fate === "cut" || faultOf(source) ? 2 : source.fate === "on_demand" ? 0 : 1);
  return [
    sources.length > 0 ? folded(sources, "source", urgency, (source) => sourceRow(source, labelOf(source), label)) : muted("No file is loaded at the start."),
    onDemandNotes > 0 && muted(`${counted(onDemandNotes, "note")} can be read on demand.`),
    omittedSources > 0 && muted(`Not listed: ${counted(omittedSources, "more note")} that the agent cannot reach.`),
  ];
}

// Files outside the agent's own folders arrive without their folders, so only their order tells namesakes apart.
function numbering(sources, label) {
  const byLabel = Map.groupBy(sources, (source) => label(source.path));
  return (source) => {
    const alike = byLabel.get(label(source.path));
    return label(source.path) + (alike.length > 1 ? ` ${alike.indexOf(source) + 1} of ${alike.length}` : "");
  };
}

// Lists the most urgent few in their own order, and folds the rest away. A cut file, of urgency 2, is never folded.
function folded(entries, noun, urgency, row) {
  const ranked = entries.toSorted((a, b) => urgency(b) - urgency(a));
  const listed = new Set(ranked.filter((entry, at) => at < LISTED || urgency(entry) === 2));
  const rest = entries.filter((entry) => !listed.has(entry));
  const unloaded = rest.filter((entry) => ["cut", "never"].includes(entry.fate)).length;
  const more = counted(rest.length, `more ${noun}`) + (unloaded ? `, ${number(unloaded)} of them left out of the prompt` : "");
  const list = (some) => h("ul", { class: "stack" }, some.map(row));
  return [list(entries.filter((entry) => listed.has(entry))), rest.length > 0 && h("details", {}, h("summary", {}, more), list(rest))];
}

export function skillList(skills) {
  const tokens = skills.reduce((sum, skill) => sum + (skill.tokens ?? 0), 0);
  const listed = skills.filter((skill) => skill.fate === "loaded").length;
  return [
    muted(`${number(listed)} of ${counted(skills.length, "skill")} listed with the description${tokens ? `, in ${tokenCount(tokens)}` : ""}.`),
    folded(skills, "skill", (skill) => (skill.fate === "loaded" ? 0 : 1), skillRow),
  ];
}

function skillRow({ name, fate, reason, tokens, borrowed }) {
  const facts = [tokens && tokenCount(tokens), reason && withoutPaths(reason), borrowed && "checked under another agent"].filter(Boolean);
  return h("li", { class: "load", "data-key": name }, h("div", { class: "line" }, h("bdi", {}, name), pill(...SKILL_FATES[fate])), h("small", {}, facts.join(" · ")));
}

function sourceRow(source, name, label) {
  const hasLimit = source.limit !== undefined && source.size > 0;
  const fault = faultOf(source);
  const detail = source.detail && labelPathsIn(source.detail, label);
  const facts = [source.role, hasLimit && measure(source), source.tokens && tokenCount(source.tokens), detail, source.borrowed && "checked under another agent"];
  return h(
    "li",
    { class: "load", "data-key": name },
    h("div", { class: "line" }, h("code", {}, name), pill(...FATES[source.fate])),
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
