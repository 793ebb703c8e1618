// Says what became of a repair, what is left to do, and how to undo it.

import { command, withCommands } from "./commands.js";
import { button, copyButton, h, notice } from "./dom.js";
import { counted, withoutPaths } from "./format.js";
import { labelPathsIn } from "./labels.js";
import { stepText } from "./proposals.js";
import { quoted } from "./shell.js";

const STEP_STATUSES = { succeeded: "created", failed: "failed", skipped: "not tried", removed: "removed again", kept: "left in place" };
const UNSETTLED = {
  unknown: ["The outcome is unknown.", "No answer came, so the repair may or may not have run. This page keeps asking, and sends nothing again."],
  running: ["The repair has begun, and has not ended.", "This page keeps asking."],
  unrecorded: ["The gateway has no record of this repair.", "Nothing has been created so far. It is safe to send it again, because it runs at most once."],
};
const AFTER_FAILURE = {
  refused: "Nothing was created.",
  failure: "The repair failed, and nothing that it created is left.",
  "partial-write": "The repair failed, and some of what it created is left.",
};

export const undoButton = (executionId) => copyButton("Copy: undo this change", `memory-doctor undo ${quoted(executionId)} --yes`);

export function outcomeNotice(execution, agentId, label, { busy, resend, dismiss }) {
  const { state, steps, rollback, outcomes } = execution;
  if (state === "sending") return null;
  const [tone, headline, ...sentences] = summary(execution, label);
  const stands = ["success", "partial-write"].includes(state) && rollback !== "completed";
  const isWhole = state === "success" && !rollback;
  const unmended = isWhole ? steps.filter((step) => step.creates.startsWith("recovered_")).flatMap((step) => step.findingIds ?? []) : [];
  const status = (step) => state !== "success" && step.status && `: ${STEP_STATUSES[step.status]}`;
  return notice(
    tone,
    h("strong", {}, headline),
    sentences.map((sentence) => h("p", {}, sentence)),
    h("ul", {}, steps.map((step) => h("li", {}, stepText(step, label), status(step)))),
    isWhole && outcomes.map((sentence) => h("p", {}, withCommands(labelPathsIn(sentence, label), agentId))),
    unmended.length > 0 && h("p", {}, h("strong", {}, "Left to do: "), "run the fix command to put the lost lines back into the file that lost them."),
    h("div", { class: "actions" },
      state === "unrecorded" && button("Send it again", resend, { class: "small", disabled: busy }),
      unmended.length > 0 && copyButton("Copy: preview the fix", command(agentId, "fix", ...new Set(unmended))),
      stands && undoButton(execution.id),
      button("Close", dismiss, { class: "small", disabled: busy }),
    ),
    state !== "refused" && h("small", {}, `Execution ${execution.id}`),
  );
}

// The tone, the headline and any further sentences.
function summary({ state, steps, reasons, rollback, stayed }, label) {
  if (state in UNSETTLED) return ["warn", ...UNSETTLED[state]];
  if (rollback === "completed") return ["info", "This repair has been undone."];
  if (rollback && rollback !== "not-needed") {
    return ["warn", "This repair could not be wholly undone.", `Still there: ${stayed.map(label).join(", ") || "what has changed since"}.`];
  }
  if (state === "success") return ["ok", `Repaired: ${counted(steps.length, "target")} created.`];
  return ["error", ...reasons.map(withoutPaths), AFTER_FAILURE[state]];
}
