// Signing in, routing, and the states in which there is no page to show.

import { agentPage } from "./agent.js";
import { button, fill, h, muted, notice, pill } from "./dom.js";
import { withoutPaths } from "./format.js";
import { overviewPage } from "./overview.js";
import { account, signIn, signOut } from "./rpc.js";

const AGENT_ROUTE = "#/agent/";
const main = document.getElementById("main");
let latestVisit = 0;

function takeTokenFromLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token === null) return;
  signIn(token);
  history.replaceState(null, "", location.pathname);
}

function showSignIn(problem) {
  latestVisit += 1;
  signOut();
  fill(document.getElementById("account"));
  const field = h("input", { id: "token", type: "password", required: true, autocomplete: "off", spellcheck: "false" });
  const onsubmit = (event) => {
    event.preventDefault();
    signIn(field.value);
    show();
  };
  fill(
    main,
    h(
      "form",
      { class: "card narrow", onsubmit },
      h("h1", {}, "Sign in"),
      problem && notice("warn", problem),
      h("label", { for: "token" }, "Token"),
      field,
      h("button", { class: "primary" }, "Sign in"),
      muted("On the gateway's machine, this prints one:"),
      h("code", { class: "block" }, "memory-doctor token issue --scope operator.read"),
    ),
  );
  field.focus();
}

function showFailure(error) {
  const title = error.reason === "unreachable" ? "The gateway is not answering" : "This page could not be loaded";
  const advice = error.reason === "unreachable" ? "Check that memory-doctor serve is running." : withoutPaths(error.message);
  const retry = button("Try again", show, { class: "primary" });
  fill(main, h("div", { class: "card narrow", role: "alert" }, h("h1", {}, title), muted(advice), retry));
}

function showAccount(user) {
  fill(
    document.getElementById("account"),
    h("bdi", { class: "muted subject" }, user.subject),
    pill("info", user.isAdmin ? "Admin" : "Read only"),
    button("Refresh", show),
    button("Sign out", () => showSignIn()),
  );
}

async function show() {
  takeTokenFromLink();
  const user = account();
  if (!user || user.malformed) return showSignIn(user && "That is not a token. Paste the whole of it.");
  const visit = (latestVisit += 1);
  showAccount(user);
  fill(main, h("p", { class: "loading", role: "status" }, "Examining memory…"));
  try {
    const agentId = location.hash.startsWith(AGENT_ROUTE) && decodeURIComponent(location.hash.slice(AGENT_ROUTE.length));
    const page = await (agentId ? agentPage(agentId, user) : overviewPage(user));
    if (visit !== latestVisit) return;
    document.title = agentId ? `${agentId} · Memory Doctor` : "Memory Doctor";
    fill(main, page.element ?? page).focus({ preventScroll: true });
  } catch (error) {
    if (visit === latestVisit) showFailure(error);
  }
}

addEventListener("hashchange", show);
addEventListener("session-ended", (event) => showSignIn(event.detail.message));
show();
