// Keeping the page fresh. This file comes last, when all the others are in place.

let refreshes = 0;
let refreshTimer;
let answeredAt = null;

function showState(tone, text) {
  $("state").className = `state ${tone}`;
  show($("state"), text);
  document.title = tone === "good" ? "weir" : `${text} · weir`;
}

function showAnswer(status, overrides) {
  const previous = latest.status;
  Object.assign(latest, { status, overrides });
  answeredAt = new Date();
  const { store, fleet } = status;
  const stopped = fleet.silent > 0 && `; ${fleet.silent} more stopped reporting`;
  show($("instance"), fleet.shared ? [`${plural(fleet.reporting, "instance")} reporting`, stopped] : `This instance alone: ${status.instance}`);
  $("instance").title = `Answered by ${status.instance}`;
  for (const scope of document.querySelectorAll(".figures-scope")) showScope(scope, fleet.shared);
  showState(...(isDegraded(store) || fleet.degraded ? ["bad", "Degraded"] : ["good", "Live"]));
  showAlerts(status, previous);
  showRules(status);
  showKeys(status);
  showOverrides(status, overrides);
  showStore(status, previous);
  refreshEditor();
}

function lossText(error) {
  const shown = answeredAt ? `What you see is from ${answeredAt.toLocaleTimeString()}.` : "";
  const next = isShutOut(error) ? "Reload the page to sign in." : "Trying again.";
  return `Connection lost: ${error.message}. ${shown} ${next}`;
}

const isShutOut = (error) => error?.status === 401 || error?.status === 403;

// Only the newest refresh shows its answer and plans the next one.
async function refresh() {
  clearTimeout(refreshTimer);
  const mine = ++refreshes;
  let failure = null;
  const answers = await Promise.all([get("status"), fetchOverrides()]).catch((error) => void (failure = error));
  if (mine !== refreshes) return;
  // Asking again without a password would bring up the browser's prompt every time.
  if (failure?.status !== 401) refreshTimer = setTimeout(refresh, 2000);
  document.body.classList.toggle("stale", Boolean(failure));
  show($("lost"), failure && lossText(failure));
  if (failure) showState("bad", "Offline");
  else showAnswer(...answers);
}

// A browser slows the timers of a tab that is out of sight.
document.addEventListener("visibilitychange", () => document.hidden || refresh());

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.ctrlKey && !event.metaKey && !event.target.closest("input, select, dialog")) {
    event.preventDefault();
    $("find-key").focus();
  }
});

refresh();
