// Draws the repair card's two forms: the proposals to choose from, and the plan to confirm.

import { withCommands } from "./commands.js";
import { button, h, muted, notice } from "./dom.js";
import { counted, withoutPaths } from "./format.js";

const WORDING = {
  directory: ["Create the folder", ""],
  empty_file: ["Create an empty file", ""],
  restored_file: ["Restore", "from its kept copy"],
  recovered_note: ["Save the lost text in the new note", ""],
  recovered_copy: ["Save the earlier text as", "beside the note"],
  new_file: ["Create the file", ""],
};

export function stepText({ creates, targetPath }, label) {
  const [before, after] = WORDING[creates];
  return [`${before} `, h("code", {}, label(targetPath)), after && ` ${after}`];
}

// The ids of the proposals that create the folders which the ticked ones need.
function neededParents(proposals, ticked) {
  const parents = new Map(proposals.map((each) => [each.id, each.parentId]));
  const needed = new Set();
  for (const id of ticked) {
    for (let parent = parents.get(id); parent; parent = parents.get(parent)) needed.add(parent);
  }
  return needed;
}

export const withParents = (proposals, ticked) => new Set([...neededParents(proposals, ticked), ...ticked]);

export function choicesForm(proposals, ticked, label, { isAdmin, busy, tick, review }) {
  const creations = proposals.filter((each) => each.wouldMutate);
  if (creations.length === 0) return muted("Nothing here can be repaired by creating a file or a directory.");
  const supported = creations.filter((each) => each.supported).map((each) => each.id);
  const needed = neededParents(proposals, ticked);

  function row(proposal) {
    const { id } = proposal;
    const onchange = (event) => tick([id], event.target.checked);
    const box = h("input", { type: "checkbox", disabled: !proposal.supported || needed.has(id), checked: ticked.has(id) || needed.has(id), onchange });
    const why = needed.has(id) ? "Selected for you, because a ticked file goes in it." : purpose(proposal);
    return h("li", { "data-key": id }, h("label", { class: "entry choice" }, box, h("span", { class: "name" }, h("span", {}, stepText(proposal, label)), h("small", {}, why))));
  }

  return [
    h("ul", { class: "rows" }, creations.map(row)),
    supported.length > 0 &&
      h("div", { class: "actions", "data-key": "choose" },
        button(busy ? "Loading the plan…" : "Review plan", review, { class: "primary", disabled: ticked.size === 0 }),
        supported.length > 1 && button("Select all", () => tick(supported, true)),
        supported.length > 1 && button("Select none", () => tick(supported, false)),
      ),
    !isAdmin && muted("This token is read-only. Executing a repair needs operator.admin."),
  ];
}

function purpose({ supported, blockReason, creates, description, outcome, sourceCode }) {
  if (!supported) return `Blocked: ${blockReason}`;
  if (outcome) return withCommands(withoutPaths(outcome));
  return `${creates === "new_file" ? `${description} ` : ""}Cures ${sourceCode}.`;
}

export function planForm(plan, label, { isAdmin, busy, confirm, execute, back }) {
  const detail = (step) => (step.creates === "new_file" || step.outcome) && h("small", {}, purpose(step));
  const box = h("input", { type: "checkbox", disabled: !isAdmin, checked: plan.confirmed, onchange: (event) => confirm(event.target.checked) });
  return [
    h("h3", {}, "The plan"),
    h("ol", { class: "plan" }, plan.steps.map((step) => h("li", {}, stepText(step, label), detail(step)))),
    muted("Nothing that exists is edited, replaced or removed."),
    !isAdmin && notice("info", "Execution is unavailable: this token is read-only."),
    h("label", { class: "choice" }, box, `I confirm the creation of ${counted(plan.steps.length, "target")}.`),
    h("div", { class: "actions", "data-key": "confirm" },
      button(busy ? "Executing…" : "Execute repair", execute, { class: "primary", disabled: !plan.confirmed }),
      button("Back", back),
    ),
  ];
}
