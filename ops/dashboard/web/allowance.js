// Where a key stands, as a lookup has it.

function standingOf(limit) {
  const wait = limit.retry_after_seconds > 0 && span(limit.retry_after_seconds);
  if (limit.capacity === 0) return el("p.alert.bad", el("b", "Blocked."), ` Its limit is ${limit.limit}, so every request is refused.`);
  const verdict = limit.banned ? `banned for ${wait}` : wait && `refused for ${wait}`;
  return el("div",
    el("div.chips",
      el("b", limit.limit),
      verdict && el("span.chip.bad", verdict),
      limit.credit > 0 && el("span.chip.good", `with ${whole.format(limit.credit)} of credit`),
      limit.used > limit.capacity && el("span.chip.warn", `${whole.format(limit.used - limit.capacity)} over`),
      limit.degraded && el("span.chip.warn", "this instance's count"),
      el("span.end", `${whole.format(limit.remaining)} of ${whole.format(limit.capacity)} left`)),
    meter(limit.remaining / limit.capacity),
    el("p.note", limit.reset_after_seconds > 0 && `Whole again in ${span(limit.reset_after_seconds)}`));
}

// Under a plan that it may not have, a key would seem refused when it is not.
function unknownPlan(allowance, rule) {
  const ban = allowance.limits.find((limit) => limit.banned);
  const usual = allowance.limits.filter((limit) => limit.capacity > 0).map((limit) => `${whole.format(limit.remaining)} left under ${limit.limit}`);
  return [
    el("p.alert.warn", el("b", "Its plan is unknown."), " Only a request shows which limits it has.", Object.keys(rule.plans).length > 0 && " Pick its plan above."),
    ban && el("p", el("span.chip.bad", `banned for ${span(ban.retry_after_seconds)}`)),
    usual.length > 0 && el("p.note", `If it has no plan: ${usual.join(", ")}.`),
  ];
}

function allowanceOf(allowance, rule) {
  return [
    allowance.warning && el("p.alert.warn", `Requests may not have this key: ${allowance.warning}.`),
    allowance.plan_unknown ? unknownPlan(allowance, rule) : [
      allowance.plan && el("p", `Plan ${allowance.plan}`),
      allowance.limits.length ? allowance.limits.map(standingOf) : el("p", "No limit is counted."),
      allowance.account_seen && el("p.note", "By its account as last seen. Type the key whole to ask afresh."),
    ],
  ];
}
