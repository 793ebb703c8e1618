// Routing: which page is shown, and keeping it up to date with what the gateway says.

import { agentPage } from "./agent.js";
import { button, fill, h, muted, notice, pill } from "./dom.js";
import { setCommandPrefix } from "./format.js";
import { clearFreshness, showFresh, showTrouble } from "./freshness.js";
import { AGENT_ROUTE, overviewPage } from "./overview.js";
import { pollNow, startPolling } from "./polling.js";
import { account, call, signOut } from "./rpc.js";
import { signInForm, takeTokenFromLink, tryOfferedToken } from "./signin.js";

const POLL_MS = 5_000;
const POLL_WHILE_PENDING_MS = 1_000;
const POLL_TIMEOUT_MS = 10_000;
// An agent's revision does not cover its sessions, audit trail and wiki.
const AGENT_REFRESH_MS = 60_000;

const main = document.getElementById("main");
// Kept while an agent's page is open, so that Back finds it as it was left.
let overview = null;
// The page that the address asks for: {user, agentId, view, revision, refreshedAt}. Null while signed out.
let visit = null;

function agentIdInAddress() {
  if (!location.hash.startsWith(AGENT_ROUTE)) return null;
  const encoded = location.hash.slice(AGENT_ROUTE.length);
  try {
    return decodeURIComponent(encoded);
  } catch {
    return encoded;
  }
}

function navigate() {
  const user = account();
  if (!user || user.malformed) return showSignIn(user && "That is not a token. Paste the whole token, or the whole link.");
  if (overview?.element.isConnected) overview.leave();
  visit = { user, agentId: agentIdInAddress() };
  showAccount(user);
  document.title = "Memory Doctor";
  if (!visit.agentId && overview) {
    fill(main, overview.element);
    overview.resume();
  } else {
    fill(main, h("p", { class: "loading", role: "status" }, "Examining memory…"));
  }
  pollNow();
}

function startSession() {
  overview = null;
  navigate();
}

function showSignIn(problem) {
  visit = overview = null;
  signOut();
  clearFreshness();
  document.title = "Sign in · Memory Doctor";
  fill(document.getElementById("account"));
  fill(main, signInForm(problem, startSession)).querySelector("input").focus();
}

function showAccount(user) {
  fill(
    document.getElementById("account"),
    h("bdi", { class: "muted subject" }, user.subject),
    pill("info", user.isAdmin ? "Admin" : "Read only"),
    button("Refresh", refreshNow),
    button("Sign out", () => showSignIn()),
  );
}

function refreshNow() {
  visit.refreshedAt = 0;
  pollNow();
}

// Brings the page up to date, and gives the time until the next poll.
async function poll() {
  const polled = visit;
  if (!polled) return POLL_MS;
  try {
    if (await tryOfferedToken(POLL_TIMEOUT_MS)) startSession();
    const answer = await call("overview", {}, { timeoutMs: POLL_TIMEOUT_MS });
    if (polled !== visit) return POLL_MS;
    setCommandPrefix(answer.commandPrefix);
    const agents = answer.agents.filter((agent) => !polled.agentId || agent.agentId === polled.agentId);
    await (polled.agentId ? drawAgent(polled, agents[0]) : drawOverview(polled, answer));
    if (polled === visit) showFresh(answer.at, agents);
    return answer.pending ? POLL_WHILE_PENDING_MS : POLL_MS;
  } catch (error) {
    if (polled !== visit) return POLL_MS;
    visit.refreshedAt = 0;
    main.querySelector(":scope > .loading")?.remove();
    overview?.markOutOfDate();
    showTrouble(error, refreshNow);
    return POLL_MS;
  }
}

function mount(...elements) {
  fill(main, elements).focus({ preventScroll: true });
  scrollTo(0, 0);
}

async function drawOverview({ user }, answer) {
  overview ??= overviewPage(user);
  if (!overview.element.isConnected) mount(overview.element);
  await overview.refresh(answer);
}

async function drawAgent(polled, agent) {
  if (!agent) return drawUnknownAgent(polled);
  const isDue = polled.revision !== agent.revision || Date.now() - polled.refreshedAt > AGENT_REFRESH_MS;
  if (polled.view && !isDue) return;
  Object.assign(polled, { revision: agent.revision, refreshedAt: Date.now() });
  if (polled.view) {
    await polled.view.refresh();
  } else {
    polled.view = await agentPage(agent.agentId, polled.user);
    if (polled === visit) mount(polled.view.element);
  }
  if (polled !== visit) return;
  document.title = `${agent.name} · Memory Doctor`;
  showWhetherGone(agent);
}

const wayBack = () => h("a", { class: "back", href: "#/" }, "← All agents");
const goneNotice = notice("warn", h("strong", {}, "This agent has gone"), "Its memory is no longer where it was. The findings say what can be restored.");

// An agent that has gone keeps its page, because that is where it is restored.
function showWhetherGone(agent) {
  if (!agent.gone) goneNotice.remove();
  else if (!goneNotice.isConnected) main.prepend(goneNotice);
}

function drawUnknownAgent(polled) {
  if (main.querySelector(".unknown")) return;
  polled.view = null;
  const why = muted("It has gone, or this token may not see it.");
  mount(h("div", { class: "card narrow unknown" }, h("h1", {}, "There is no such agent"), why, wayBack()));
}

history.scrollRestoration = "manual";
addEventListener("hashchange", (event) => {
  const isLink = takeTokenFromLink(new URL(event.oldURL).hash);
  if (isLink && visit) pollNow();
  else navigate();
});
addEventListener("session-ended", (event) => visit && showSignIn(event.detail.message));
takeTokenFromLink("");
startPolling(poll);
navigate();
