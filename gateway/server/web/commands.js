// The commands that an agent's page offers to copy, each under a label that says what it does.

import { copyButton, h } from "./dom.js";
import { pasteable } from "./format.js";
import { quoted } from "./shell.js";

// The findings that a review ends. Dismissing one keeps its change.
const REVIEWED = new Set(["note_missing", "shrunk", "lines_lost", "agent_missing", "protected_changed"].map((name) => `history.${name}`));
const PURPOSES = [
  [/^memory-doctor fix /, "preview the cure"],
  [/^memory-doctor repair preview /, "preview the repair"],
  [/^memory-doctor repair execute /, "create what is missing"],
  [/^memory-doctor diff /, "compare with the earlier text"],
  [/^memory-doctor forget /, "erase the kept keys"],
  [/^memory-doctor setup\b/, "set up watching"],
  [/^chmod /, "make the script executable"],
  [/ memory index /, "rebuild the search index"],
  [/ config set /, "change the host's setting"],
];

let isDemo = false;

export function setDemo(demo) {
  isDemo = Boolean(demo);
}

// `explain` adds nothing to the advice. A host's own command knows nothing of the demo, and would act on the real agent.
// `review` has a button of its own.
const isWorthOffering = (fix) => !/^memory-doctor (explain|review) /.test(fix) && (!isDemo || /^(memory-doctor|chmod) /.test(fix));

// With `=`, an id that starts with a dash is still read as a value.
const command = (agentId, ...words) => ["memory-doctor", ...words, `--agent=${agentId}`].map(quoted).join(" ");

const offer = (purpose, line) => copyButton(`Copy: ${purpose}`, line);
const row = (...buttons) => h("div", { class: "actions commands" }, buttons);

// Draws the commands and settings that a text marks with backticks.
export const withCode = (text) => text.split("`").map((part, at) => (at % 2 ? inlineCode(part) : part));

// Where the bare `memory-doctor` would address other agents, the words after it become a button that copies the whole.
function inlineCode(text) {
  if (pasteable(text) === text) return h("code", {}, text);
  return copyButton(h("code", {}, text.replace(/^memory-doctor /, "")), text, { class: "inline", title: "Copy the whole command" });
}

export function findingCommands(finding, agentId) {
  const verdict = (word) => command(agentId, "finding", "verdict", finding.id, word);
  if (finding.dismissed) return !REVIEWED.has(finding.code) && row(offer("undo the dismissal", verdict("established")));
  const purpose = PURPOSES.find(([pattern]) => pattern.test(finding.fix))?.[1] ?? "run the cure";
  const awaitsReview = REVIEWED.has(finding.code);
  // A finding of many files, or of a whole agent, has the workspace as its path.
  const isOfOneFile = !finding.places && finding.code !== "history.agent_missing" && isExact(finding.path ?? "");
  return row(
    awaitsReview && offer("review the change", command(agentId, "review", ...(isOfOneFile ? [finding.path] : []))),
    isWorthOffering(finding.fix) && offer(purpose, finding.fix),
    offer(awaitsReview ? "keep the change" : "dismiss", verdict("dismissed")),
  );
}

// A path that was redacted, masked or escaped for display names no file.
const isExact = (path) => path.startsWith("/") && !/\\|\[masked\]/.test(path);

// `before` is the file's version before this change, or undefined if that is not among those loaded.
export function changeCommands(change, before) {
  const { agentId, path } = change;
  if (!isExact(path)) return row(offer("list the versions", command(agentId, "log")));
  if (change.change === "added" || before?.kept === false) return null;
  const justBefore = new Date(Date.parse(change.at) - 1000).toISOString();
  const point = (timeFlag) => (before ? ["--version", String(before.version)] : [timeFlag, justBefore]);
  return row(
    offer("diff from before", command(agentId, "diff", path, ...point("--since"))),
    (change.loss || change.change === "removed") && offer("preview the restore", command(agentId, "restore", path, ...point("--at"))),
  );
}
