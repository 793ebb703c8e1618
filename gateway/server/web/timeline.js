// The Changes card: the recorded versions of an agent's files, newest first and without their text.

import { changeCommands } from "./commands.js";
import { button, card, h, muted, notice, pill, update } from "./dom.js";
import { counted, number, when, withoutPaths } from "./format.js";
import { call } from "./rpc.js";

const [FIRST, MORE, PAGE] = [6, 25, 1000];
const KINDS = { added: "Added", edited: "Edited", removed: "Removed" };
const AUTHORS = { git: " · by git", doctor: " · by the doctor", conversation: " · by a conversation" };

// `load` fetches the changes and gives their paths, so that `agent.label` can know them before `draw`.
export function timelineCard(agent) {
  const body = h("div", { class: "stack tight" });
  let [changes, hasOlder, listed, onlyLosses, problem, pages] = [[], false, FIRST, false, null, 1];

  async function load() {
    try {
      const items = [];
      let cursor;
      for (let count = 0; count < pages && (count === 0 || cursor); count += 1) {
        const page = await call("changes", { agentId: agent.agentId, limit: PAGE, cursor });
        items.push(...page.items);
        cursor = page.nextCursor;
      }
      [changes, hasOlder, problem] = [items, Boolean(cursor), null];
    } catch (error) {
      problem = `The changes could not be loaded. ${withoutPaths(error.message)}`;
    }
    return changes.map((change) => change.path);
  }

  const chosen = () => changes.filter((change) => change.loss || !onlyLosses);

  async function showOlder() {
    listed += MORE;
    if (hasOlder && listed > chosen().length) {
      pages += 1;
      await load();
    }
    draw();
  }

  function toggleLosses({ target }) {
    onlyLosses = target.checked;
    draw();
  }

  function draw() {
    const before = (change) => changes.find((other) => other.path === change.path && other.version < change.version);
    const rows = chosen().slice(0, listed).map((change) => changeRow(change, before(change), agent.label));
    const losses = changes.filter((change) => change.loss).length;
    update(
      body,
      problem && notice("warn", problem),
      !problem && changes.length === 0 && muted("No snapshot has recorded a file yet."),
      (losses > 0 || onlyLosses) &&
        h("label", { class: "choice" }, h("input", { type: "checkbox", onchange: toggleLosses }), `Only losses (${number(losses)})`),
      h("ul", { class: "rows" }, rows),
      (hasOlder || chosen().length > listed) && h("div", { class: "actions", "data-key": "older" }, button("Show older changes", showOlder)),
    );
  }

  return { element: card("Changes", body), load, draw };
}

function changeRow(change, before, label) {
  const { linesAdded, linesRemoved } = change;
  return h(
    "li",
    { class: `entry change${change.loss && change.accident ? " loss" : ""}`, "data-key": change.version },
    h(
      "div",
      { class: "tags" },
      h("strong", {}, KINDS[change.change]),
      h("code", {}, label(change.path)),
      linesAdded > 0 && h("span", { class: "lines ok", title: `${counted(linesAdded, "line")} added` }, `+${number(linesAdded)}`),
      linesRemoved > 0 && h("span", { class: "lines error", title: `${counted(linesRemoved, "line")} removed` }, `−${number(linesRemoved)}`),
      change.accident && pill(change.loss ? "warn" : "info", `Accident: ${change.accident.replaceAll("_", " ")}`),
      change.loss && !change.accident && pill("info", "Lost lines"),
    ),
    h(
      "div",
      { class: "line" },
      h("small", {}, `${when(change.at)} · version ${change.version}`, AUTHORS[change.by], change.reviewed === false && " · not reviewed", before?.kept === false && change.change !== "added" && " · no copy of the text before"),
      changeCommands(change, before),
    ),
  );
}
