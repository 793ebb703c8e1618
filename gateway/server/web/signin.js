// Signing in, through the form or through a link that carries a token.

import { button, copyButton, fill, h, muted, notice, update } from "./dom.js";
import { pasteable, setCommandPrefix } from "./format.js";
import { account, call, isTokenShaped, signIn } from "./rpc.js";

const ISSUE_COMMAND = "memory-doctor token issue --scope operator.read";
const HINT_REFRESH_MS = 5_000;
const linkNotice = document.getElementById("link-notice");
// The token of a link that was opened while signed in. It replaces the user's only once the gateway accepts it.
let offered = null;

const tokenInLink = (text) => text.match(/[#&]token=([^&\s]*)/)?.[1];

// Takes a token out of the address, puts `route` in its place, and says whether there was one.
export function takeTokenFromLink(route) {
  const token = tokenInLink(location.hash);
  if (token === undefined) return false;
  history.replaceState(null, "", location.pathname + route);
  if (account()) offered = token;
  else signIn(token);
  return true;
}

// Says whether the user is now signed in with another token. If no answer comes, it throws and the offer stands.
export async function tryOfferedToken(timeoutMs) {
  const token = offered;
  if (token === null) return false;
  if (!isTokenShaped(token)) return declineOffer("It holds no whole token.");
  try {
    await call("overview", {}, { token, timeoutMs });
  } catch (error) {
    if (error.unanswered) throw error;
    return declineOffer(error.message);
  }
  if (offered !== token) return false;
  forgetOffer();
  signIn(token);
  return true;
}

function forgetOffer() {
  offered = null;
  fill(linkNotice);
}

function declineOffer(cause) {
  offered = null;
  const words = h("p", {}, `The link was not used, and you are still signed in. ${cause}`);
  fill(linkNotice, notice("warn", h("div", { class: "line" }, words, button("Close", forgetOffer, { class: "small" }))));
  return false;
}

export function signInForm(problem, onSignIn) {
  forgetOffer();
  const field = h("input", { id: "token", type: "password", required: true, autocomplete: "off", spellcheck: "false" });
  const onsubmit = (event) => {
    event.preventDefault();
    signIn(tokenInLink(field.value) ?? field.value);
    onSignIn();
  };
  return h(
    "form",
    { class: "card narrow", onsubmit },
    h("h1", {}, "Sign in"),
    problem && notice("warn", problem),
    h("label", { for: "token" }, "Token, or the link that the gateway printed"),
    field,
    h("button", { class: "primary" }, "Sign in"),
    hint(),
  );
}

// The command depends on how the gateway was started, and changes when it restarts, so the page keeps asking.
function hint() {
  const element = h("div", { class: "stack tight" });
  const draw = ({ commandPrefix }) => {
    setCommandPrefix(commandPrefix);
    const command = h("code", { class: "block" }, pasteable(ISSUE_COMMAND));
    const copy = h("div", { class: "actions" }, copyButton("Copy command", ISSUE_COMMAND));
    update(element, muted("On the gateway's machine, this prints a token:"), command, copy);
  };
  const load = () => fetch("web/gateway.json").then((answer) => answer.json()).then(draw, () => fill(element));
  const timer = setInterval(() => {
    if (!element.isConnected) clearInterval(timer);
    else if (!document.hidden) load();
  }, HINT_REFRESH_MS);
  load();
  return element;
}
