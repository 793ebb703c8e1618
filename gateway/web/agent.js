import { bar, loadRow, sizeChart } from "./charts.js";
import { button, card, fill, h, muted, notice, pill } from "./dom.js";
import { findingsCard } from "./findings.js";
import { counted, counts, number, when, withoutPaths } from "./format.js";
import { repairCard } from "./repair.js";
import { batch, call, RpcError } from "./rpc.js";

const CHART_PASSES = 1000;
const LISTED_SESSIONS = 5;
let explanations;

export async function agentPage(agentId, user) {
  explanations ??= new Map((await call("codes")).codes.map((entry) => [entry.code, entry]));
  const [heading, findings, side] = ["header", "div", "aside"].map((tag) => h(tag, { class: "stack" }));

  async function refresh() {
    const [inventory, validation, wiki, history, sessions] = await batch([
      ["inventory", { agentId }],
      ["validate", { agentId }],
      ["wiki.status", { agentId }],
      ["history", { agentId, limit: CHART_PASSES }],
      ["sessions.list", { agentId, limit: LISTED_SESSIONS }],
    ]);
    const failure = [inventory, validation].find((answer) => answer instanceof RpcError);
    if (failure) throw failure;
    fill(heading, title(inventory, validation));
    fill(findings, findingsCard(validation, explanations));
    fill(
      side,
      inventory.load && card("What reaches the prompt", h("ul", { class: "stack" }, inventory.load.map(loadRow))),
      inventory.backend?.coverage && coverageCard(inventory.backend),
      inventory.records && recordsCard(inventory.records),
      guarded("Size over time", history, sizeOverTime),
      card("Checks", checks(validation.checked)),
      guarded("Sessions", sessions, sessionList),
      inventory.notes && guarded("Memory Wiki", wiki, (status) => wikiPanel(status, user)),
    );
  }

  const repair = repairCard({ agentId }, refresh);
  await Promise.all([refresh(), repair.refresh()]);
  return [
    h("a", { class: "back", href: "#/" }, "← All agents"),
    heading,
    h("div", { class: "columns" }, h("div", { class: "stack" }, findings, repair.element), side),
  ];
}

function guarded(name, answer, draw) {
  return card(name, answer instanceof RpcError ? notice("warn", withoutPaths(answer.message)) : draw(answer));
}

function title(inventory, validation) {
  const facts = [inventory.kind, inventory.notes && counted(inventory.notes.count, "note")].filter(Boolean);
  const name = h("div", {}, h("h1", {}, h("bdi", {}, inventory.agentId)), muted(facts.join(" · ")));
  return h("div", { class: "line" }, name, counts(validation.summary));
}

function coverageCard({ coverage, configured, provider }) {
  const { notes, current, changed, missing, deleted } = coverage;
  const summary = `${number(current)} of ${counted(notes, "note")} current`;
  const rest = Object.entries({ changed, "not indexed": missing, deleted }).filter(([, amount]) => amount);
  const backend = provider && provider !== "none" ? `${configured}, ${provider}` : configured;
  return card(
    "Index coverage",
    h("div", { class: "line" }, h("strong", {}, summary), h("small", {}, backend)),
    bar([["kept", current], ["behind", changed + missing + deleted]], notes + deleted, summary),
    rest.length > 0 && muted(rest.map(([name, amount]) => `${number(amount)} ${name}`).join(", ")),
  );
}

function recordsCard(records) {
  const row = ([name, amount]) => h("li", { class: "line" }, name, h("strong", {}, number(amount)));
  return card("Records", h("ul", {}, Object.entries(records).map(row)));
}

function sizeOverTime({ items }) {
  const passes = items.filter((pass) => (pass.bytes ?? pass.records) !== undefined).toReversed();
  return passes.length > 1 ? sizeChart(passes) : muted("The timer has not recorded two sizes yet.");
}

function checks(checked) {
  const ran = checked.filter((check) => check.status === "ran").map((check) => check.name);
  const skipped = checked.filter((check) => check.status === "skipped");
  const row = (check) => h("li", {}, h("strong", {}, `Skipped: ${check.name}`), muted(check.reason));
  return [h("p", {}, `Ran: ${ran.join(", ") || "nothing"}`), h("ul", { class: "stack tight" }, skipped.map(row))];
}

function sessionList({ items }) {
  if (items.length === 0) return muted("No diagnostic session has run yet.");
  const row = (session) =>
    h(
      "li",
      { class: "line" },
      h("span", { class: "name" }, session.sessionType.replace("_", " "), h("small", {}, when(session.startedAt))),
      session.counts ? counts({ ...session.counts, info: 0 }) : pill("info", session.status),
    );
  return h("ul", { class: "stack tight" }, items.map(row));
}

function wikiPanel(initial, user) {
  const panel = h("div", { class: "stack tight", "aria-live": "polite" });

  async function rebuild(event) {
    fill(event.target, "Building…").disabled = true;
    try {
      draw(await call("wiki.rebuild", { agentId: initial.agentId }));
    } catch (error) {
      draw(initial, error);
    }
    panel.querySelector("button").focus();
  }

  function draw(wiki, error) {
    const state = !wiki.built ? pill("info", "Not built") : wiki.stale ? pill("warn", "Stale") : pill("ok", "Current");
    const facts = wiki.built ? `${counted(wiki.pages, "page")}, built ${when(wiki.lastBuiltAtMs)}` : counted(wiki.sources, "note");
    return fill(
      panel,
      error && notice("error", withoutPaths(error.message)),
      h("div", { class: "line" }, h("span", {}, facts), state),
      wiki.unreadable && notice("warn", `${counted(wiki.unreadable.length, "note")} could not be read.`),
      h("div", { class: "actions" }, button("Rebuild wiki", rebuild, { disabled: !user.isAdmin }), !user.isAdmin && h("small", {}, "Needs an admin token")),
    );
  }

  return draw(initial);
}
