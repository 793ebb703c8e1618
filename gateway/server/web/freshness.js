// Says how old the page's figures are, and when the gateway cannot renew them.

import { button, h, notice, update } from "./dom.js";
import { counted, withoutPaths } from "./format.js";

const ageLine = document.getElementById("age");
const banner = document.getElementById("trouble");
// When the oldest figure on the page was checked, by this browser's clock.
let checkedAt = null;

function ago(milliseconds) {
  const seconds = Math.floor(milliseconds / 1000);
  const unit = [["day", 86_400], ["hour", 3600], ["minute", 60], ["second", 1]].find(([, length]) => seconds >= length);
  return seconds < 5 ? "just now" : `${counted(Math.floor(seconds / unit[1]), unit[0])} ago`;
}

function drawAge() {
  update(ageLine, checkedAt !== null && `Checked ${ago(Date.now() - checkedAt)}`);
}

export function clearFreshness() {
  checkedAt = null;
  document.body.classList.remove("out-of-date");
  update(banner);
  drawAge();
}

// Ages are measured against the gateway's `now`, since the two machines' clocks may differ.
export function showFresh(now, agents) {
  clearFreshness();
  const ages = agents.filter((agent) => agent.checkedAt).map((agent) => new Date(now) - new Date(agent.checkedAt));
  if (ages.length > 0) checkedAt = Date.now() - Math.max(...ages);
  drawAge();
}

export function showTrouble(error, retry) {
  const title = error.unanswered ? "The gateway is not answering" : "This page could not be updated";
  const cause = error.reason === "unreachable" ? "Check that memory-doctor serve is running." : withoutPaths(error.message);
  const caveat = checkedAt === null ? "" : " What you see may be out of date.";
  document.body.classList.add("out-of-date");
  update(
    banner,
    notice(
      "error",
      h("div", { class: "line" }, h("h2", {}, title), button("Try now", retry, { class: "small" })),
      h("p", {}, `${cause}${caveat} This page keeps trying.`),
    ),
  );
}

setInterval(drawAge, 1000);
