// The Changes card: what awaits review, and the changes and versions of an agent's files, newest first and without their text.

import { focusingNewRows } from "./attention.js";
import { changeCommands, command, unrecordedCommands, withCommands } from "./commands.js";
import { button, card, copyButton, h, muted, notice, pill, update } from "./dom.js";
import { counted, number, when, withoutPaths } from "./format.js";
import { call } from "./rpc.js";

const [FIRST, MORE, PAGE] = [6, 25, 1000];
const KINDS = { added: "Added", edited: "Edited", removed: "Removed" };
const AUTHORS = { git: "by git", doctor: "by the doctor", conversation: "by a conversation" };
// A change that no snapshot has recorded has neither `reviewed` nor `loss`.
const isOpenAccident = ({ accident, loss }) => Boolean(accident) && loss !== false;
const FILTERS = {
  "All changes": () => true,
  "Not reviewed": (change) => !change.reviewed,
  Losses: (change) => change.loss || isOpenAccident(change),
  Accidents: (change) => change.accident,
};

// `load` fetches the changes and gives their paths, so that `agent.label` can know them before `show`.
export function timelineCard(agent) {
  const body = h("div", { class: "stack tight" });
  let [changes, hasOlder, listed, problem, pages] = [[], false, FIRST, null, 1];
  let [pending, filter] = [{}, "All changes"];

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

  const chosen = () => changes.filter(FILTERS[filter]);

  async function showOlder() {
    listed += MORE;
    if (hasOlder && listed > chosen().length) {
      pages += 1;
      await load();
    }
    draw();
  }

  function choose({ target }) {
    filter = target.value;
    draw();
  }

  function show(pendingChanges = {}) {
    pending = pendingChanges;
    draw();
  }

  function draw() {
    const { agentId, label } = agent;
    const unrecorded = (pending.unrecorded ?? []).filter(FILTERS[filter]);
    const last = ({ version }) => changes.find((change) => change.version === version);
    const rows = [
      ...unrecorded.slice(0, listed).map((change) => unrecordedRow(change, last(change), label)),
      ...chosen().slice(0, listed).map((change) => changeRow(change, label)),
    ];
    const hasMore = hasOlder || Math.max(chosen().length, unrecorded.length) > listed;
    update(
      body,
      problem && notice("warn", problem),
      reviewLine(pending, agentId),
      pending.unrecorded && snapshotLine(pending, agentId),
      changes.length > 0 && h("div", { class: "filters", "data-key": "filter" }, h("select", { "aria-label": "Changes to list", onchange: choose }, Object.keys(FILTERS).map((name) => h("option", {}, name)))),
      !problem && rows.length === 0 && muted(changes.length > 0 ? "No change matches." : withCommands("No snapshot has recorded a file yet. `memory-doctor snapshot` takes one.", agentId)),
      h("ul", { class: "rows" }, rows),
      hasMore && h("div", { class: "actions", "data-key": "older" }, button("Show more changes", focusingNewRows(showOlder))),
    );
  }

  return { element: card("Changes", body), load, show };
}

function reviewLine({ unreviewed, accidents }, agentId) {
  if (!unreviewed) return unreviewed === 0 && muted("Nothing awaits review.");
  const sentence = `${counted(unreviewed, "file")} ${unreviewed === 1 ? "awaits" : "await"} review${accidents ? `, ${number(accidents)} with a sign of an accident` : ""}.`;
  return h("div", { class: "line", "data-key": "review" }, h("strong", {}, sentence), copyButton("Copy: review these changes", command(agentId, "review")));
}

function snapshotLine({ unrecorded, omitted = 0 }, agentId) {
  const sentence = `${counted(unrecorded.length + omitted, "file")} changed since the last snapshot.`;
  return h("div", { class: "line", "data-key": "snapshot" }, muted(sentence), copyButton("Copy: take a snapshot", command(agentId, "snapshot")));
}

function unrecordedRow(change, last, label) {
  return entry(change, label(change.path), label, h("small", {}, "No snapshot has recorded this yet"), unrecordedCommands(change, last));
}

function changeRow(change, label) {
  const remarks = [AUTHORS[change.by], !change.reviewed && "not reviewed", change.change !== "added" && !change.keptBefore && "no copy of the text before"];
  const facts = [when(change.at), `version ${change.version}`, ...remarks].filter(Boolean).join(" · ");
  return entry(change, change.version, label, h("small", {}, facts), changeCommands(change));
}

function entry(change, key, label, ...footer) {
  const { linesAdded, linesRemoved, accident } = change;
  return h(
    "li",
    { class: `entry change${isOpenAccident(change) ? " loss" : ""}`, "data-key": key },
    h(
      "div",
      { class: "tags" },
      h("strong", {}, KINDS[change.change]),
      h("code", {}, label(change.path)),
      linesAdded > 0 && h("span", { class: "lines ok", title: `${counted(linesAdded, "line")} added` }, `+${number(linesAdded)}`),
      linesRemoved > 0 && h("span", { class: "lines error", title: `${counted(linesRemoved, "line")} removed` }, `−${number(linesRemoved)}`),
      accident && pill(isOpenAccident(change) ? "warn" : "info", `Accident: ${accident.replaceAll("_", " ")}`),
      change.loss && !accident && pill("info", "Lost lines"),
    ),
    h("div", { class: "line" }, footer),
  );
}
