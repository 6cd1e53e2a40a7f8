// The list of rules, each with its limits, chart and figures.

const results = { allowed: "allowed", refused: "refused", dry_refused: "would refuse", failed: "failed (503)" };

// Every rule shows what it allows, and the other results where they can happen or have.
function resultsOf(rule) {
  const usual = ["allowed", rule.dry_run ? "dry_refused" : "refused"];
  return Object.keys(results).filter((name) => usual.includes(name) || sum(rule.history[name]) > 0);
}

const lastMinute = (steps, status) => sum(steps.slice(-60 / status.step_seconds - 1));

// The charts of a young instance span whole minutes, so that its little history is readable.
const chartMinutes = (rule, status) => Math.max(Math.ceil(((rule.history.allowed.length - 1) * status.step_seconds) / 60), 1);

function chart(rule, status) {
  const width = (60 * chartMinutes(rule, status)) / status.step_seconds - 1;
  // The last step is still running, and other instances may not have posted the one before. Both would draw as a drop.
  const end = status.fleet.reporting > 1 ? -2 : -1;
  const lines = resultsOf(rule).map((name) => [name, rule.history[name].slice(0, end)]).filter(([, steps]) => sum(steps) > 0);
  const peak = Math.max(0, ...lines.flatMap(([, steps]) => steps));
  const quiet = Object.values(rule.history).every((steps) => sum(steps) === 0);
  const label = peak ? `peak ${compact.format(peak / status.step_seconds)}/s` : quiet ? "quiet" : "starting";
  const drawn = lines.map(([name, steps]) => {
    const start = width + 1 - steps.length;
    const points = steps.map((n, i) => `${start + i},${(100 - (100 * n) / peak).toFixed(1)}`).join(" ");
    return el(`g.${name}`, el("path.area", { d: `M${start},100 ${points} ${width},100` }), el("path.trace", { d: `M${points}` }));
  });
  const description = resultsOf(rule).map((name) => `${sum(rule.history[name])} ${results[name]}`).join(", ");
  return el("div.chart",
    el("span.note", label),
    el("svg", { viewBox: `0 0 ${width} 100`, preserveAspectRatio: "none", role: "img", "aria-label": `Chart: ${description}` }, drawn));
}

// Limits that an override has replaced are struck out.
function limitChips(rule) {
  const replaced = (plan) => rule.wide_overrides.some((o) => o.all_keys || o.plan === plan);
  const chip = (text, plan) => el(replaced(plan) ? "s.chip.replaced" : "span.chip", text);
  return el("div.chips",
    rule.limits.map((limit) => chip(limit, "")),
    Object.entries(rule.plans).map(([plan, limits]) => chip(`${plan}: ${limitsText(limits)}`, plan)),
    rule.wide_overrides.map((o) => overrideChip(o, `${whomOf(o)}: `)));
}

function traitsOf(rule, store) {
  return [
    !rule.load && (rule.keyed ? "per key" : "one counter"),
    store.shared && rule.scope === "instance" && "counted per instance",
    rule.ban_seconds && `bans for ${span(rule.ban_seconds)}`,
    rule.breaker && "breaker",
    store.shared && rule.scope !== "instance" && rule.failure !== "local" && `fails ${rule.failure}`,
    rule.file_keys && `${plural(rule.file_keys, "key")} in the file`,
    rule.overrides && plural(rule.overrides, "override"),
  ].filter(Boolean).join(" · ");
}

function loadOf(load, { reporting }) {
  const where = reporting > 1 ? `, in all, on ${load.limiting} of ${reporting} instances` : "";
  const shed = Object.entries(load.shed).filter(([, n]) => n > 0).sort(([a], [b]) => a - b);
  return el("div.chips",
    load.limiting ? el("span.chip.warn", `limit ${count(load.limit)} at once${where}`) : el("span.chip", "no limit in force"),
    load.shedding > 0 && el("span.chip.bad", "shedding"),
    el("span.note", `${count(load.in_flight)} running · ${count(load.waiting)} waiting`),
    shed.length > 0 && el("span.note", `shed so far: ${shed.map(([priority, n]) => `${count(n)} of priority ${priority}`).join(", ")}`));
}

function ruleRow(rule, status) {
  const figures = resultsOf(rule).map((name) => {
    const n = lastMinute(rule.history[name], status);
    return [el(`b.${n ? name : "zero"}`, count(n)), el("span.note", results[name])];
  });
  return el("li.rule", { "data-id": rule.name },
    el("div.about",
      el("div.chips",
        el("h3", rule.name),
        rule.dry_run && el("span.chip.dry_refused", "dry run"),
        rule.scale < 1 && el("span.chip.warn", `lowered to ${Math.round(100 * rule.scale)}% under load`)),
      limitChips(rule),
      rule.load && loadOf(rule.load, status.fleet),
      el("p.note", traitsOf(rule, status.store))),
    chart(rule, status),
    el("div.figures", figures),
    el("button", { "aria-label": `Change rule ${rule.name}` }, "Change"));
}

function showRules(status) {
  const rows = status.rules.map((rule) => ruleRow(rule, status));
  show($("rules-span"), rows.length && `Charts: last ${chartMinutes(status.rules[0], status)} min. Figures: last minute.`);
  show($("rules"), rows.length ? rows : el("li.empty", "This limiter has no rules yet."));
}

onRow($("rules"), (rule) => openEditor({ rule }));
