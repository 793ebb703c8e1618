// Words numbers, times, sizes, commands and counts of findings for the page.
import { h, pill } from "./dom.js";
import { labelPathsIn, pathLabels } from "./labels.js";

export const SEVERITY_NAMES = { error: "Error", warn: "Warning", info: "Info" };

export const number = (value) => value.toLocaleString("en-US");
export const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

// For a search that heeds neither case nor accents.
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
export const wordsOf = (query) => folded(query).split(/\s+/).filter(Boolean);

// Whether each of the `wordsOf` a query is somewhere in the texts, or is the start of the id. The rest of an id is not
// searched, since it holds a hash or a path that many share.
export function holdsAll(words, texts, id) {
  const text = folded(texts.join(" "));
  return words.every((word) => text.includes(word) || folded(id).startsWith(word));
}

export const tokenCount = (tokens) => `about ${counted(tokens, "token")}`;

export function reviewMarks({ unreviewed, accidents }) {
  return [accidents > 0 && pill("warn", counted(accidents, "accident")), unreviewed > 0 && pill("info", `${number(unreviewed)} to review`)];
}

export function when(time) {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

export function size(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 1024 ** 2 ? `${(bytes / 1024).toFixed(1)} KiB` : `${(bytes / 1024 ** 2).toFixed(1)} MiB`;
}

// For text that may quote a path, such as a live check's output or an error from the state folder.
export const withoutPaths = (text) => labelPathsIn(text, pathLabels([]));

let commandPrefix = "memory-doctor";

export function setCommandPrefix(prefix) {
  commandPrefix = prefix;
}

// Rewrites a command so that it runs as pasted on the gateway's machine, and addresses this gateway's agents.
export const pasteable = (command) => command.replace(/^memory-doctor(?= |$)/, () => commandPrefix);

export function counts(summary, partlyChecked = false, changes = {}) {
  const { errors, warnings, info } = summary;
  return h(
    "span",
    { class: "counts" },
    errors > 0 && pill("error", counted(errors, "error")),
    warnings > 0 && pill("warn", counted(warnings, "warning")),
    errors + warnings === 0 && (partlyChecked ? pill("info", "Partly checked") : pill("ok", "Healthy")),
    info > 0 && pill("info", `${number(info)} info`),
    reviewMarks(changes),
  );
}
