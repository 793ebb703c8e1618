// Runs the poll again and again, for as long as the tab can be seen.

let poll;
let timer;
let latestRound = 0;

// `work` gives the time to wait before it runs again. It is passed a function that says whether it is still the latest.
export function startPolling(work) {
  poll = work;
  document.addEventListener("visibilitychange", pollNow);
}

// Does not wait for a poll that is under way, which may be hung. Only the latest round sets the timer.
export async function pollNow() {
  const round = (latestRound += 1);
  const isLatest = () => round === latestRound;
  clearTimeout(timer);
  if (document.hidden) return;
  const wait = await poll(isLatest);
  if (isLatest()) timer = setTimeout(pollNow, wait);
}
