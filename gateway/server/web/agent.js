// An agent's page: loads what its cards show, and lays them out.

import { auditCard } from "./audit.js";
import { bar, faultChart, sizeChart } from "./charts.js";
import { withCommands } from "./commands.js";
import { card, h, muted, notice, update } from "./dom.js";
import { findingsCard } from "./findings.js";
import { counted, counts, number, SEVERITY_NAMES, tokenCount, withoutPaths } from "./format.js";
import { pathLabels } from "./labels.js";
import { repairCard } from "./repair.js";
import { batch, call, RpcError } from "./rpc.js";
import { sessionsCard } from "./sessions.js";
import { skillList, sourceList } from "./sources.js";
import { timelineCard } from "./timeline.js";
import { wikiCard } from "./wiki.js";

const CHART_PASSES = 1000;
let explanations;

export const wayBack = () => h("a", { class: "back", href: "#/" }, "← All agents");

// `row` is the agent's entry in the overview. The page's `follow` takes a newer one, and loads everything again.
export async function agentPage(row) {
  const { agentId } = row;
  explanations ??= new Map((await call("codes")).codes.map((entry) => [entry.code, entry]));
  // The cards share this, so that a file has the same label in all of them.
  const agent = { agentId, paths: [], label: pathLabels([]) };
  const [findings, timeline, sessions] = [findingsCard(agent, explanations, refresh), timelineCard(agent), sessionsCard(agent)];
  const [repair, audit, wiki] = [repairCard, auditCard, wikiCard].map((view) => view(agent, refresh));
  const [heading, sources, facts] = [h("header"), h("div", { class: "sources" }), h("div", { class: "stack" })];
  let latestLoad = 0;

  async function refresh() {
    const load = (latestLoad += 1);
    const [[inventory, listed, history], changedPaths] = await Promise.all([examine(agentId), timeline.load()]);
    const validation = withRecorded(await findings.complete(listed), row.recordedFindings);
    if (load !== latestLoad) return;
    agent.workspace = inventory.workspace.path;
    agent.paths = [...changedPaths, ...pathsIn(inventory, validation)];
    agent.label = pathLabels(agent.paths, agent.workspace);

    const isGone = validation.findings.some((finding) => finding.code === "history.agent_missing");
    update(heading, title(row, inventory, validation));
    update(sources, !isGone && inventory.sources && card("Sources", sourceList(inventory, agent.label)));
    update(facts, factCards(inventory, validation, history, row.checkedAt));
    findings.show(validation);
    timeline.show(inventory.changes);
    wiki.element.hidden = isGone || !inventory.notes;
    await Promise.all([repair, audit, sessions, !wiki.element.hidden && wiki].map((view) => view && view.refresh()));
  }

  function follow(newer) {
    row = newer;
    return refresh();
  }

  await refresh();
  const work = h("div", { class: "stack work" }, findings.element, repair.element, timeline.element, audit.element);
  const side = h("aside", { class: "stack facts" }, facts, sessions.element, wiki.element);
  return { element: h("div", { class: "stack agent-page" }, wayBack(), heading, h("div", { class: "agent-columns" }, sources, work, side)), follow };
}

// The page can do without the history, which may therefore be an RpcError.
async function examine(agentId) {
  const answers = await batch([["inventory", { agentId }], ["validate", { agentId }], ["history", { agentId, limit: CHART_PASSES }]]);
  const failure = answers.slice(0, 2).find((answer) => answer instanceof RpcError);
  if (failure) throw failure;
  return answers;
}

// Adds the findings of the checks that a request leaves out, such as those that run git.
function withRecorded(validation, recorded = []) {
  const known = new Set(validation.findings.map((finding) => finding.id));
  const added = recorded.filter((finding) => !known.has(finding.id)).map((finding) => ({ ...finding, isRecorded: true }));
  const count = (severity) => added.filter((finding) => finding.severity === severity && !finding.dismissed).length;
  const rank = (finding) => Object.keys(SEVERITY_NAMES).indexOf(finding.severity);
  const { errors, warnings, info } = validation.summary;
  return {
    ...validation,
    summary: { errors: errors + count("error"), warnings: warnings + count("warn"), info: info + count("info") },
    findings: [...validation.findings, ...added].sort((a, b) => rank(a) - rank(b)),
  };
}

function pathsIn({ sources = [], changes }, { findings }) {
  return [...sources, ...(changes?.unrecorded ?? []), ...findings, ...findings.flatMap((finding) => finding.places ?? [])].map(({ path }) => path).filter(Boolean);
}

function title({ name, partlyChecked }, { agentId, kind, notes, tokens, changes }, validation) {
  const facts = [kind, name !== agentId && agentId, notes && counted(notes.count, "note"), tokens && `${tokenCount(tokens)} at every start`].filter(Boolean);
  const names = h("div", {}, h("h1", {}, h("bdi", {}, name)), muted(facts.join(" · ")));
  return h("div", { class: "line" }, names, counts(validation.summary, partlyChecked, changes));
}

function factCards(inventory, validation, history, checkedAt) {
  return [
    inventory.skills && card("Skills", skillList(inventory.skills)),
    inventory.backend?.coverage && coverageCard(inventory.backend, inventory.notes),
    inventory.records && recordsCard(inventory.records),
    card("Over time", history instanceof RpcError ? notice("warn", withoutPaths(history.message)) : overTime(history, figuresNow(inventory, validation), checkedAt)),
    card("Checks", checks(validation)),
  ];
}

function coverageCard({ coverage, configured, provider }, notes) {
  const { notes: files, current, changed, missing, deleted } = coverage;
  const summary = `${number(current)} of ${counted(files, "searched file")} current`;
  const rest = Object.entries({ changed, "not indexed": missing, deleted }).filter(([, amount]) => amount);
  const backend = provider && provider !== "none" ? `${configured}, ${provider}` : configured;
  return card(
    "Index coverage",
    h("div", { class: "line" }, h("strong", {}, summary), h("small", {}, backend)),
    bar([["kept", current], ["behind", changed + missing + deleted]], files + deleted, summary),
    rest.length > 0 && muted(rest.map(([name, amount]) => `${number(amount)} ${name}`).join(", ")),
    files > notes?.count && muted("The index also covers files that are not counted as notes, such as USER.md."),
  );
}

function recordsCard(records) {
  const row = ([name, amount]) => h("li", { class: "line" }, name, h("strong", {}, number(amount)));
  return card("Records", h("ul", {}, Object.entries(records).map(row)));
}

function figuresNow({ notes, records }, { summary }) {
  return { summary, bytes: notes?.bytes, records: records && Object.values(records).reduce((sum, amount) => sum + amount, 0) };
}

// The charts end with the figures of the page's header, which the last pass may not have seen.
function overTime({ items }, figures, checkedAt) {
  if (items.length < 2) return muted("The timer has not recorded two passes yet.");
  const passes = [...items.toReversed(), { ...figures, at: checkedAt > items[0].at ? checkedAt : items[0].at }];
  const measured = passes.filter((pass) => (pass.bytes ?? pass.records) !== undefined);
  return [measured.length > 1 && sizeChart(measured), faultChart(passes)];
}

function checks({ checked, agentId }) {
  const ran = checked.filter((check) => check.status === "ran").map((check) => check.name);
  const skipped = checked.filter((check) => check.status === "skipped");
  const row = (check) => h("li", {}, h("strong", {}, `Skipped: ${check.name}`), muted(withCommands(withoutPaths(check.reason ?? ""), agentId)));
  return [h("p", {}, `Ran: ${ran.join(", ") || "nothing"}`), h("ul", { class: "stack tight" }, skipped.map(row))];
}
