// The overview: a headline, every agent with a search, an order and a filter, and the live checks.

import { sparkline } from "./charts.js";
import { card, copyButton, h, muted, pill, update } from "./dom.js";
import { counted, counts, holdsAll, number, tokenCount, wordsOf } from "./format.js";
import { shortPaths } from "./labels.js";
import { liveCard } from "./livechecks.js";
import { call } from "./rpc.js";

export const AGENT_ROUTE = "#/agent/";

// Older figures come from a past pass, or from before a scan that hangs or fails, and do not vouch for the present.
const OVERDUE_MS = 120_000;

const faults = ({ summary }) => (summary ? summary.errors + summary.warnings : 0);
const needsAttention = (agent) => Boolean(agent.gone) || faults(agent) > 0;
const isHealthy = (agent) => Boolean(agent.summary) && !needsAttention(agent) && !agent.partlyChecked;

const STATES = {
  "Any state": () => true,
  "Needs attention": needsAttention,
  "With errors": (agent) => agent.summary?.errors > 0,
  "With warnings": (agent) => agent.summary?.warnings > 0,
  "With accidents": (agent) => agent.accidents > 0,
  "To review": (agent) => agent.unreviewed > 0,
  Healthy: isHealthy,
  Gone: (agent) => agent.gone,
  "Not examined yet": (agent) => !agent.summary,
};

const alphabet = new Intl.Collator(undefined, { numeric: true });
const byName = (a, b) => alphabet.compare(a.name, b.name) || alphabet.compare(a.agentId, b.agentId);
const most = (amountOf) => (a, b) => (amountOf(b) ?? 0) - (amountOf(a) ?? 0);

const ORDERS = {
  "Worst first": [most((agent) => agent.summary?.errors), most(faults), most((agent) => !isHealthy(agent)), byName],
  "By name": [byName],
  "By kind": [(a, b) => alphabet.compare(a.kind, b.kind), byName],
  "Most notes": [most((agent) => agent.notes?.count), byName],
  "Most tokens": [most((agent) => agent.tokens), byName],
};

const choice = (label, options) => h("select", { "aria-label": label }, Object.keys(options).map((name) => h("option", {}, name)));

// `take` draws an answer of `doctor.memory.overview`, and `refresh` loads the live checks. `leave` and `resume` keep
// the focus and the scroll while another page is shown.
export function overviewPage(user) {
  const [heading, list, live] = ["header", "div", "div"].map((tag) => h(tag, { class: "stack tight" }));
  const search = h("input", { type: "search", placeholder: "Search", "aria-label": "Search agents" });
  const [state, order] = [choice("State", STATES), choice("Order", ORDERS)];
  const filters = h("div", { class: "filters", oninput: drawList }, search, state, order);
  const element = h("div", { class: "stack" }, heading, card("Agents", filters, list), live);
  let agents = [];
  let place = {};

  function drawList() {
    const words = wordsOf(search.value);
    const shown = agents.filter(({ name, kind, agentId }) => holdsAll(words, [name, kind], agentId)).filter(STATES[state.value]);
    shown.sort((a, b) => ORDERS[order.value].reduce((verdict, compare) => verdict || compare(a, b), 0));
    update(list, agentList(shown, agents.length));
  }

  return {
    element,
    take(answer) {
      agents = answer.agents;
      update(heading, h("h1", {}, headline(answer)), answer.pending > 0 && progress(answer), toReview(answer.agents, user));
      if (element.isConnected) drawList();
    },
    async refresh() {
      if (!user.isLimited) update(live, liveCard(await liveStatus()));
    },
    markOutOfDate: () => update(heading, h("h1", {}, "The agents' health is not known")),
    leave() {
      place = { top: scrollY, focused: document.activeElement };
    },
    resume() {
      drawList();
      place.focused?.focus({ preventScroll: true });
      scrollTo(0, place.top);
    },
  };
}

// A refusal is drawn in the card, so that it does not hide the agents.
const liveStatus = () => call("live.status").catch((error) => (error.unanswered ? Promise.reject(error) : error));

// Where several projects have one name, it gains just enough of their folders to tell them apart.
export function withDistinctNames(agents) {
  const shortened = shortPaths(agents.map((agent) => agent.project));
  return agents.map((agent) => {
    const folders = shortened(agent.project ?? "").replace(/[^/]*$/, "");
    return agent.name.startsWith(folders) ? agent : { ...agent, name: folders + agent.name };
  });
}

function headline({ agents, pending, live, at }) {
  const [total, unwell, failed] = [agents.length, agents.filter(needsAttention).length, live?.failed ?? 0];
  const troubles = [
    unwell > 0 && `${number(unwell)} of ${counted(total, "agent")} ${unwell === 1 ? "needs" : "need"} attention`,
    failed > 0 && `${counted(failed, "live check")} ${failed === 1 ? "is" : "are"} failing`,
  ].filter(Boolean);
  if (troubles.length > 0) return troubles.join(", and ");
  if (total === 0) return "No agents";
  if (pending > 0) return `Examining ${counted(total, "agent")}…`;
  const overdue = agents.filter((agent) => new Date(at) - new Date(agent.checkedAt) > OVERDUE_MS).length;
  if (overdue > 0) return `Nothing was wrong at the last check, but ${counted(overdue, "agent")} ${overdue === 1 ? "awaits" : "await"} a new one`;
  const partly = agents.filter((agent) => agent.partlyChecked).length;
  if (partly > 0) return `Nothing was found, but ${counted(partly, "agent")} ${partly === 1 ? "is" : "are"} only partly checked`;
  return total === 1 ? "The agent is healthy" : `All ${number(total)} agents are healthy`;
}

function toReview(agents, { isLimited }) {
  const [waiting, hit] = ["unreviewed", "accidents"].map((key) => agents.filter((agent) => agent[key] > 0).length);
  if (waiting === 0) return null;
  const sentence = `${counted(waiting, "agent")} ${waiting === 1 ? "has" : "have"} changes to review${hit ? `, ${number(hit)} with a sign of an accident` : ""}.`;
  return h("div", { class: "actions", "data-key": "review" }, muted(sentence), !isLimited && copyButton("Copy: review all changes", "memory-doctor review --all"));
}

function progress({ agents, pending }) {
  const [max, value] = [agents.length, agents.length - pending];
  return [h("progress", { max, value, "aria-label": "Agents examined" }), muted(`${number(value)} of ${number(max)} examined`)];
}

function agentList(shown, total) {
  if (total === 0) return muted("The gateway found no agent that this token may see. Name a folder in the settings, or with --path.");
  if (shown.length === 0) return muted("No agent matches.");
  return [
    shown.length < total && muted(`${number(shown.length)} of ${counted(total, "agent")} shown`),
    h("ul", { class: "rows" }, shown.map(agentRow)),
  ];
}

function agentRow(agent) {
  const { agentId, name, kind, project, gone, notes, tokens, summary, partlyChecked, trend = [] } = agent;
  const facts = [kind, notes && counted(notes.count, "note"), tokens && tokenCount(tokens), !project && agentId !== name && h("bdi", {}, agentId)].filter(Boolean);
  return h(
    "li",
    { "data-key": agentId },
    h(
      "a",
      { class: "agent", href: AGENT_ROUTE + encodeURIComponent(agentId) },
      h("span", { class: "name" }, h("strong", {}, h("bdi", {}, name)), h("small", {}, facts.map((fact, at) => [at > 0 && " · ", fact]))),
      trend.length > 1 && summary ? sparkline(trend.map(faults), faults(agent)) : h("small", { class: "trend" }, "No trend yet"),
      gone || !summary ? h("span", { class: "counts" }, gone ? pill("error", "Gone") : pill("info", "Not examined yet")) : counts(summary, partlyChecked, agent),
    ),
  );
}
