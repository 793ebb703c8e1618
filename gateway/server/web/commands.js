// The commands that an agent's page offers to copy, each under a label that says what it does.

import { copy, copyButton, h } from "./dom.js";
import { quoted } from "./shell.js";

// The findings that a review ends. Dismissing one keeps its change.
const REVIEWED = new Set(["note_missing", "shrunk", "lines_lost", "agent_missing", "protected_changed"].map((name) => `history.${name}`));
const PURPOSES = [
  [/^memory-doctor fix /, "preview the cure"],
  [/^memory-doctor repair execute /, "create what is missing"],
  [/^memory-doctor undo /, "take back the unfinished edit"],
  [/^memory-doctor forget /, "erase the kept keys"],
  [/^memory-doctor setup\b/, "set up watching"],
  [/^chmod /, "make the script executable"],
  [/ memory index /, "rebuild the search index"],
  [/ config set /, "change the host's setting"],
];

const NEW_FOLDER = "NEW_FOLDER";

let isDemo = false;

export function setDemo(demo) {
  isDemo = Boolean(demo);
}

// With `=`, an id that starts with a dash is still read as a value.
export const command = (agentId, ...words) => ["memory-doctor", ...words, `--agent=${agentId}`].map(quoted).join(" ");

const offer = (purpose, line) => copyButton(`Copy: ${purpose}`, line);
const row = (...buttons) => h("div", { class: "actions commands" }, buttons);

export function findingCommands(finding, agentId) {
  const verdict = (word) => command(agentId, "finding", "verdict", finding.id, word);
  const awaitsReview = REVIEWED.has(finding.code);
  if (finding.dismissed) return !awaitsReview && row(offer("undo the dismissal", verdict("established")));
  const cure = cureOf(finding, agentId);
  return row(
    awaitsReview && offer("review the change", command(agentId, "review", finding.id)),
    cure && offer(PURPOSES.find(([pattern]) => pattern.test(cure))?.[1] ?? "run the cure", cure),
    // A verdict is kept in the very store that this one is about.
    finding.code !== "history.unavailable" && offer(awaitsReview ? "keep the change" : "dismiss", verdict("dismissed")),
  );
}

// `explain` adds nothing to the advice, and `review`, which also shows the diff, has a button of its own. `repair preview`
// would cover the agent's other findings too. A host's own command would act on the real agent, and not the demo's.
function cureOf({ id, fix }, agentId) {
  if (/^memory-doctor (explain|review|diff) /.test(fix)) return null;
  if (fix.startsWith("memory-doctor repair preview ")) return command(agentId, "fix", id);
  return isDemo && !/^(memory-doctor|chmod) /.test(fix) ? null : fix;
}

// Draws the commands and settings that a text marks with backticks, or ends with after a colon. One of the doctor's own
// is shown without its first word, since by itself it would cover other findings, or another gateway's agents.
export function withCommands(text, agentId) {
  const parts = text.replace(/: (memory-doctor [^`]*)$/, ": `$1`").split("`");
  return parts.map((part, at) => {
    if (at % 2 === 0) return part;
    const [program, ...words] = part.split(" ");
    if (program !== "memory-doctor") return h("code", {}, part);
    const shown = h("code", {}, part.replace(/^memory-doctor | --agent[= ]\S+/g, ""));
    if (words.at(-1) === NEW_FOLDER) return askingForFolder(part);
    const whole = completed(words, agentId);
    return whole ? copyButton(shown, whole, { class: "inline", title: "Copy the whole command" }) : shown;
  });
}

// The command that a text means by these words, for just this agent. There is none if it needs more words.
function completed(words, agentId) {
  const [verb, line] = [words[0], `memory-doctor ${words.join(" ")}`];
  if (verb === "setup" || / --agent[= ]/.test(line)) return line;
  return verb === "snapshot" || verb === "context" ? command(agentId, ...words) : null;
}

// Only the user knows where a project has moved to.
function askingForFolder(template) {
  function onsubmit(event) {
    event.preventDefault();
    copy(template.slice(0, -NEW_FOLDER.length) + quoted(event.target.elements.folder.value));
  }
  const field = h("input", { name: "folder", required: true, placeholder: "~/code/new-place", "aria-label": "The project's new folder" });
  return h("form", { class: "actions", onsubmit }, field, h("button", { class: "small" }, "Copy: preview the move"));
}

// A version's number names its file too, whatever that is called.
export function changeCommands({ agentId, version, change, kept, keptBefore }) {
  const canCompare = (change === "added" || keptBefore) && (change === "removed" || kept);
  return row(
    canCompare && offer("diff this change", command(agentId, "diff", "--change", String(version))),
    keptBefore && offer("preview the restore", command(agentId, "restore", "--before", String(version))),
  );
}

// A path that was redacted, masked or escaped for display names no file.
const isExact = (path) => path.startsWith("/") && !/\\|\[masked\]/.test(path);

// `last` is the recorded version that the change has replaced, if that is known.
export function unrecordedCommands({ path }, last) {
  const from = (verb) => command(last.agentId, verb, path, "--version", String(last.version));
  return last?.kept && isExact(path) && row(offer("diff this change", from("diff")), offer("preview the restore", from("restore")));
}
