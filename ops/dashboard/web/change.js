// Confirming a change, making it, and saying how it went.

function confirmed(question, detail, yes, warnings = []) {
  show($("confirm-title"), question);
  show($("confirm-text"), el("p", detail), warnings.map((warning) => el("p.alert.warn", warning)));
  show($("confirm-yes"), yes);
  // The second click of a double click may land on the button that the first one brought up.
  $("confirm-yes").onclick = (event) => event.detail <= 1;
  $("confirm").showModal();
  return new Promise((resolve) => {
    // These replace the previous question's, so that a yes can only answer this one.
    $("confirm").onsubmit = (event) => resolve(event.submitter === $("confirm-yes"));
    $("confirm").oncancel = () => resolve(false);
  });
}

function outcomeOf(done) {
  const whom = `${whomOf(done)} on rule ${done.rule}`;
  const lasting = done.for ? `for ${done.for}` : "until cleared";
  switch (done.action) {
    case "reset": return done.found ? `Reset ${whom}.` : `There was nothing to reset for ${whom}.`;
    case "block": return `Blocked ${whom}, ${lasting}.`;
    case "override": return `Set ${whom} to ${limitsText(done.limits)}, ${lasting}.`;
    default:
      if (done.back) return `Lifted the block of ${whom}. Its override of ${limitsText(done.back.limits)} is back.`;
      return done.found ? `Cleared the override of ${whom}.` : `There was no override of ${whom}.`;
  }
}

// Without a clear no, the change may have been made all the same.
function failureOf(error) {
  if (error.status < 500 || error.outcome === "not done") return `Not done: ${error.message}.`;
  return `Unknown whether it was done: ${error.message}${error.outcome ? "" : "; it is safe to repeat"}.`;
}

let changing = false;

// change makes a call, and says in the element report what came of it.
async function change(action, body, report) {
  if (changing) return;
  changing = true;
  say(report, "", "Working…");
  await post(action, body).then((done) => say(report, "good", outcomeOf(done)), (error) => say(report, "bad", failureOf(error)));
  changing = false;
  await refresh();
  report.scrollIntoView({ block: "nearest" });
}
