// The overview: a headline, every agent with a search, an order and a filter, and the live checks.

import { sparkline } from "./charts.js";
import { card, h, muted, pill, update } from "./dom.js";
import { counted, counts, number } from "./format.js";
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
    const shown = agents.filter(matching(search.value)).filter(STATES[state.value]);
    shown.sort((a, b) => ORDERS[order.value].reduce((verdict, compare) => verdict || compare(a, b), 0));
    update(list, agentList(shown, agents.length));
  }

  return {
    element,
    take(answer) {
      agents = answer.agents;
      update(heading, h("h1", {}, headline(answer)), answer.pending > 0 && progress(answer));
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

function matching(query) {
  const plain = (text) => text.normalize().toLowerCase();
  const words = plain(query).split(/\s+/);
  return ({ name, agentId, kind }) => words.every((word) => plain(`${name} ${agentId} ${kind}`).includes(word));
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

function agentRow({ agentId, name, kind, gone, notes, summary, partlyChecked, trend = [] }) {
  const facts = [kind, notes && counted(notes.count, "note"), agentId !== name && h("bdi", {}, agentId)].filter(Boolean);
  return h(
    "li",
    { "data-key": agentId },
    h(
      "a",
      { class: "agent", href: AGENT_ROUTE + encodeURIComponent(agentId) },
      h("span", { class: "name" }, h("strong", {}, h("bdi", {}, name)), h("small", {}, facts.map((fact, at) => [at > 0 && " · ", fact]))),
      trend.length > 1 ? sparkline(trend.map(faults)) : h("small", { class: "trend" }, "No trend yet"),
      gone || !summary ? h("span", { class: "counts" }, gone ? pill("error", "Gone") : pill("info", "Not examined yet")) : counts(summary, partlyChecked),
    ),
  );
}
