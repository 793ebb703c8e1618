// Says what became of a repair, what is left to do, and how to undo it.

import { button, copyButton, h, notice } from "./dom.js";
import { counted, withoutPaths } from "./format.js";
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
  const { state, steps, rollback } = execution;
  if (state === "sending") return null;
  const [tone, headline, ...sentences] = summary(execution);
  const stands = ["success", "partial-write"].includes(state) && rollback !== "completed";
  const hasCopy = state === "success" && !rollback && steps.some((step) => step.creates === "recovered_copy");
  const status = (step) => state !== "success" && step.status && `: ${STEP_STATUSES[step.status]}`;
  return notice(
    tone,
    h("strong", {}, headline),
    sentences.map((sentence) => h("p", {}, sentence)),
    h("ul", {}, steps.map((step) => h("li", {}, stepText(step, label), status(step)))),
    hasCopy && h("p", {}, h("strong", {}, "Left to do: "), "no host loads a .recovered copy. Run the fix command to put the lost lines back into the note, and then delete the copy."),
    h("div", { class: "actions" },
      state === "unrecorded" && button("Send it again", resend, { class: "small", disabled: busy }),
      hasCopy && copyButton("Copy: preview the fix", `memory-doctor fix history.shrunk ${quoted(`--agent=${agentId}`)}`),
      stands && undoButton(execution.id),
      button("Close", dismiss, { class: "small", disabled: busy }),
    ),
    state !== "refused" && h("small", {}, `Execution ${execution.id}`),
  );
}

// The tone, the headline and any further sentences.
function summary({ state, steps, reasons, rollback }) {
  if (state in UNSETTLED) return ["warn", ...UNSETTLED[state]];
  if (rollback === "completed") return ["info", "This repair has been undone."];
  if (rollback && rollback !== "not-needed") return ["warn", "This repair could not be wholly undone.", "What has changed since the repair stays in place."];
  if (state === "success") return ["ok", `Repaired: ${counted(steps.length, "target")} created.`];
  return ["error", ...reasons.map(withoutPaths), AFTER_FAILURE[state]];
}
