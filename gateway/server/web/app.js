// Routing: which page is shown, and keeping it up to date with what the gateway says.

import { agentPage, wayBack } from "./agent.js";
import { setDemo } from "./commands.js";
import { button, fill, h, muted, notice, pill } from "./dom.js";
import { setCommandPrefix } from "./format.js";
import { clearFreshness, showFresh, showTrouble } from "./freshness.js";
import { AGENT_ROUTE, overviewPage, withDistinctNames } from "./overview.js";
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
let route = null;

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
  route = { user, agentId: agentIdInAddress() };
  showAccount(user);
  document.title = "Memory Doctor";
  if (!route.agentId && overview) {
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
  route = overview = null;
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
  route.refreshedAt = 0;
  pollNow();
}

// Brings the page up to date, and gives the time until the next poll.
async function poll(isLatestPoll) {
  const isWanted = () => route !== null && isLatestPoll();
  if (!isWanted()) return POLL_MS;
  try {
    if (await tryOfferedToken(POLL_TIMEOUT_MS)) startSession();
    if (!isWanted()) return POLL_MS;
    const answer = await call("overview", {}, { timeoutMs: POLL_TIMEOUT_MS });
    if (isWanted()) await draw({ ...answer, agents: withDistinctNames(answer.agents) }, isWanted);
    return answer.pending ? POLL_WHILE_PENDING_MS : POLL_MS;
  } catch (error) {
    if (isWanted()) showFailure(error);
    return POLL_MS;
  }
}

async function draw(answer, isWanted) {
  setCommandPrefix(answer.commandPrefix);
  setDemo(answer.demo);
  const agents = answer.agents.filter((agent) => !route.agentId || agent.agentId === route.agentId);
  if (route.agentId) {
    overview?.take(answer);
    await drawAgent(agents[0], isWanted);
  } else {
    await drawOverview(answer);
  }
  if (isWanted()) showFresh(answer.at, agents);
}

function showFailure(error) {
  route.refreshedAt = 0;
  main.querySelector(":scope > .loading")?.remove();
  overview?.markOutOfDate();
  showTrouble(error, refreshNow);
}

function mount(element) {
  fill(main, element).focus({ preventScroll: true });
  scrollTo(0, 0);
}

function drawOverview(answer) {
  overview ??= overviewPage(route.user);
  if (!overview.element.isConnected) mount(overview.element);
  overview.take(answer);
  return overview.refresh();
}

async function drawAgent(agent, isWanted) {
  if (!agent) return drawUnknownAgent();
  let { view } = route;
  if (view && route.revision === agent.revision && Date.now() - route.refreshedAt < AGENT_REFRESH_MS) return;
  if (view) await view.follow(agent);
  else view = await agentPage(agent);
  if (!isWanted()) return;
  Object.assign(route, { view, revision: agent.revision, refreshedAt: Date.now() });
  if (!view.element.isConnected) mount(view.element);
  document.title = `${agent.name} · Memory Doctor`;
  showWhetherGone(agent);
}

const goneNotice = notice("warn", h("strong", {}, "This agent has gone"), "Its memory is no longer where it was. The findings say what can be restored.");

// An agent that has gone keeps its page, because that is where it is restored.
function showWhetherGone(agent) {
  if (!agent.gone) goneNotice.remove();
  else if (!goneNotice.isConnected) main.prepend(goneNotice);
}

function drawUnknownAgent() {
  if (main.querySelector(".unknown")) return;
  route.view = null;
  const why = muted("It has gone, or this token may not see it.");
  mount(h("div", { class: "card narrow unknown" }, h("h1", {}, "There is no such agent"), why, wayBack()));
}

history.scrollRestoration = "manual";
addEventListener("hashchange", (event) => {
  const isLink = takeTokenFromLink(new URL(event.oldURL).hash);
  if (isLink && route) pollNow();
  else navigate();
});
addEventListener("session-ended", (event) => route && showSignIn(event.detail.message));
takeTokenFromLink("");
startPolling(poll);
navigate();
