// The audit trail card: who changed what for this agent, and how to undo it.

import { focusingNewRows } from "./attention.js";
import { button, card, h, muted, notice, pill, update } from "./dom.js";
import { number, when, withoutPaths } from "./format.js";
import { pathLabels } from "./labels.js";
import { undoButton } from "./outcome.js";
import { account, call } from "./rpc.js";

const ENTRIES_PER_PAGE = 5;
const RECORDS_PER_CALL = 50;
const ROLLBACK = "repair.rollback";
const ACTIONS = {
  "repair.execute": "Repair",
  [ROLLBACK]: "Undo",
  "wiki.rebuild": "Wiki rebuild",
  fix: "Edit by fix",
  restore: "Edit by restore",
  keep: "Change kept",
  revert: "Change reverted",
  put_back: "Lost lines put back",
};
const TONES = { success: "ok", completed: "ok", undone: "info", "not-needed": "info", failure: "error", failed: "error" };

export function auditCard(agent) {
  const body = h("div", { class: "stack tight audit" }, muted("Loading…"));
  let entries, failure;
  let [wanted, latestLoad] = [ENTRIES_PER_PAGE, 0];

  async function refresh() {
    if (!account()?.isAdmin) return void update(body, muted("The audit trail needs an admin token."));
    const load = (latestLoad += 1);
    const [loaded, error] = await newestEntries(agent.agentId, wanted + 1).then((list) => [list], (cause) => [entries, cause]);
    if (load !== latestLoad) return;
    [entries, failure] = [loaded, error];
    draw();
  }

  function showMore() {
    wanted += 2 * ENTRIES_PER_PAGE;
    return refresh();
  }

  function draw() {
    const shown = entries?.slice(0, wanted) ?? [];
    const label = pathLabels([...shown.flatMap((entry) => [...(entry.targets ?? []), ...(entry.stayed ?? [])]), ...(agent.paths ?? [])], agent.workspace);
    const undone = new Set(shown.filter((each) => each.action === ROLLBACK && each.outcome === "completed").map((each) => each.executionId));
    update(
      body,
      failure && notice("warn", `The audit trail could not be loaded. ${withoutPaths(failure.message)}`, h("div", { class: "actions" }, button("Try again", refresh, { class: "small" }))),
      entries?.length === 0 && muted("Nothing has been changed yet."),
      shown.length > 0 && h("ul", { class: "rows" }, shown.map((entry) => row(entry, label, undone))),
      entries?.length > wanted && h("div", { class: "actions", "data-key": "more" }, button("Show more", focusingNewRows(showMore))),
    );
  }

  return { element: card("Audit trail", body), refresh };
}

// At least `count` entries, if there are that many. An intent is no entry once its outcome is recorded.
async function newestEntries(agentId, count) {
  const [entries, ended] = [[], new Set()];
  let cursor;
  do {
    const page = await call("audit.list", { agentId, limit: RECORDS_PER_CALL, cursor });
    for (const record of page.items) {
      const work = `${record.action} ${record.executionId}`;
      if (record.outcome === "intent" && ended.delete(work)) continue;
      if (!["intent", "denied"].includes(record.outcome) && !record.count) ended.add(work);
      entries.push(record);
    }
    cursor = page.nextCursor;
  } while (cursor && entries.length < count);
  return entries;
}

function row(record, label, undone) {
  const { action, outcome, executionId, targets = [], targetCount = 0, stayed, reason, count } = record;
  const hasWritten = Boolean(executionId) && action !== ROLLBACK && ["success", "partial-write"].includes(outcome);
  const isUndone = hasWritten && undone.has(executionId);
  const state = isUndone ? "undone" : outcome === "intent" ? "unfinished" : outcome;
  const unlisted = targetCount - targets.length;
  return h(
    "li",
    { class: "entry", "data-key": record.seq },
    h("div", { class: "line" }, h("strong", {}, ACTIONS[action] ?? action), pill(TONES[state] ?? "warn", count > 1 ? `${state} ${number(count)} times` : state)),
    targets.length > 0 && h("p", { class: "tags" }, targets.map((path) => h("code", {}, label(path))), unlisted > 0 && `and ${number(unlisted)} more`),
    stayed && h("p", { class: "tags stayed", "data-key": "stayed" }, h("strong", {}, "Not undone:"), stayed.map((path) => h("code", {}, label(path)))),
    h("div", { class: "line" },
      h("small", {}, h("bdi", {}, record.actor), ` by ${record.surface}, ${when(record.at)}`, reason && `. Reason: ${reason.replaceAll("_", " ")}`),
      hasWritten && !isUndone && undoButton(executionId),
    ),
  );
}
