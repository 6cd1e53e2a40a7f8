// Calls to the server, and what it last said.

const latest = { status: null, overrides: null };

// ask resolves to the call's answer, or rejects with an Error that has the HTTP status and the outcome, if any.
async function ask(name, query, init, timeout) {
  // Built from its parts, since fetch refuses a page address that holds a password.
  const url = `${location.origin}${location.pathname}?${new URLSearchParams({ api: name, ...query })}`;
  let response;
  try {
    response = await fetch(url, { ...init, signal: AbortSignal.timeout(timeout) });
  } catch {
    throw new Error("the server does not answer");
  }
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  const message = answer?.error ?? `something other than the dashboard answered, with status ${response.status}`;
  throw Object.assign(new Error(message), { status: response.status, outcome: answer?.outcome });
}

const get = (name, query) => ask(name, query, {}, 4000);

// On a shared store other than Redis, only the instance that gave a handle can read it.
// The others answer 410 and change nothing, so it is safe to try again.
async function post(name, body) {
  const init = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  for (let tries = Math.min(4 * latest.status.store.instances, 40); ; tries--) {
    try {
      return await ask(name, {}, init, 10_000);
    } catch (error) {
      if (error.status !== 410 || tries <= 1) throw error;
    }
  }
}

const ruleNamed = (name) => latest.status.rules.find((rule) => rule.name === name);
