// The Sessions card: the saved diagnostic sessions, each of which opens to its report's findings.

import { focusingNewRows } from "./attention.js";
import { button, card, h, muted, notice, pill, update } from "./dom.js";
import { findingSummary } from "./findings.js";
import { counts, number, when, withoutPaths } from "./format.js";
import { pathLabels } from "./labels.js";
import { call } from "./rpc.js";

const [FIRST, MORE, MOST] = [5, 20, 1000];

export function sessionsCard(agent) {
  const body = h("div", { class: "stack tight" });
  // By session id: its report, or the error that came instead.
  const reports = new Map();
  let [page, limit, problem] = [{ items: [] }, FIRST, null];

  async function refresh() {
    try {
      [page, problem] = [await call("sessions.list", { agentId: agent.agentId, limit }), null];
    } catch (error) {
      problem = `The sessions could not be loaded. ${withoutPaths(error.message)}`;
    }
    draw();
  }

  function showOlder() {
    limit = Math.min(limit + MORE, MOST);
    return refresh();
  }

  async function open(sessionId) {
    if (reports.get(sessionId)?.findings) return;
    reports.set(sessionId, await call("report.get", { agentId: agent.agentId, sessionId }).catch((error) => error));
    draw();
  }

  function row(session) {
    const heading = h(
      "summary",
      {},
      h("span", { class: "name" }, session.sessionType.replace("_", " "), h("small", {}, when(session.startedAt))),
      session.counts ? counts({ ...session.counts, info: 0 }) : pill("info", session.status),
    );
    const ontoggle = ({ target }) => target.open && open(session.id);
    return h("li", { "data-key": session.id }, h("details", { class: "session", ontoggle }, heading, report(reports.get(session.id), agent)));
  }

  function draw() {
    update(
      body,
      problem && notice("warn", problem),
      !problem && page.items.length === 0 && muted("No diagnostic session has run yet."),
      h("ul", { class: "stack tight" }, page.items.map(row)),
      page.nextCursor && limit < MOST && h("div", { class: "actions", "data-key": "older" }, button("Show older sessions", focusingNewRows(showOlder))),
    );
  }

  return { element: card("Sessions", body), refresh };
}

function report(answer, agent) {
  if (!answer) return muted("Opening…");
  if (answer instanceof Error) return notice("warn", withoutPaths(answer.message));
  const label = pathLabels([...agent.paths, ...answer.findings.map((finding) => finding.path)], agent.workspace);
  return [
    answer.findings.length === 0 && muted("Nothing was found."),
    h("ul", { class: "rows" }, answer.findings.map((finding) => h("li", { class: "entry" }, findingSummary(finding, label)))),
    Object.entries(answer.omitted).map(([code, amount]) => muted(`${number(amount)} more of ${code} were not saved.`)),
    answer.accessLevel !== "structural" && muted("This report also holds memory text, which the dashboard never shows."),
  ];
}
