// The store's health, and the alerts at the top of the page.

const fullness = (held) => bytes(held.bytes) + (held.max_bytes ? ` of ${bytes(held.max_bytes)}` : "");
const nearlyFull = (held) => held.max_bytes > 0 && held.bytes > 0.9 * held.max_bytes;
const isDegraded = (store) => store.degraded || store.servers.some((server) => !server.up);

function facts(title, scope, pairs) {
  return el("div",
    el("div.title", el("h3", title), scope),
    el("dl", pairs.filter(Boolean).map(([term, ...value]) => [el("dt", term), el("dd", ...value)])));
}

function serverFact(server) {
  return [
    server.addr,
    server.has_memory && `${fullness(server)} `,
    el(`span.chip.${server.up ? "good" : "bad"}`, server.up ? "up" : "down"),
    server.evictions > 0 && el("p.note", `${plural(server.evictions, "key")} evicted`),
  ];
}

// The mean since the previous answer says more in an incident than the mean since the start.
function callTime(status, previous) {
  const before = previous?.instance === status.instance ? previous.store : { calls: 0, call_seconds: 0 };
  const calls = status.store.calls - before.calls;
  return calls > 0 ? `${((1000 * (status.store.call_seconds - before.call_seconds)) / calls).toFixed(2)} ms` : "no calls now";
}

function showStore(status, previous) {
  const { store, fleet } = status;
  show($("store"),
    store.shared && facts("Shared store", el("span.scope.fleet", "whole fleet"), [
      ...store.servers.map(serverFact),
      [isDegraded(store) ? "Instances last seen" : "Instances", count(store.instances)],
      fleet.owed > 0 && ["Counters still owed to it", count(fleet.owed)],
      fleet.given_up > 0 && ["Cost never counted", count(fleet.given_up)],
    ]),
    facts(store.shared ? "Calls and memory" : "Memory store", el("span.scope", "this instance"), [
      store.shared && ["Time per call", callTime(status, previous)],
      store.shared && ["Decisions waiting", count(store.queue_depth)],
      store.shared && ["Failed calls so far", count(store.errors)],
      store.degraded_seconds > 0 && ["Degraded so far", span(store.degraded_seconds)],
      ["Memory", `${plural(store.keys, "key")} · ${fullness(store)}`],
      (!store.shared || store.evictions > 0) && ["Evicted early", count(store.evictions)],
      status.reload_failures > 0 && ["Failed reloads of the limits", count(status.reload_failures)],
    ]));
}

function outageText(status) {
  const down = status.store.servers.filter((server) => !server.up).map((server) => server.addr);
  const failing = (mode) => status.rules.filter((r) => r.failure === mode && r.scope !== "instance").map((r) => r.name).join(", ");
  return [
    down.length ? `No answer from ${down.join(", ")}.` : "",
    failing("local") && `Still limiting: ${failing("local")}. Each instance admits its share of what a key had left, and the store is charged afterwards.`,
    failing("closed") && `Answering 503: ${failing("closed")}.`,
    failing("open") && `Admitting everything: ${failing("open")}.`,
    "Overrides stay in force, and changes may fail until it is back.",
  ].filter(Boolean).join(" ");
}

// When the page last saw a reload fail, and another instance answer.
const noticed = { reload: -Infinity, otherInstance: [] };

function alertsOf(status, previous) {
  const now = performance.now();
  const same = previous?.instance === status.instance;
  if (same && status.reload_failures > previous.reload_failures) noticed.reload = now;
  if (previous && !same) noticed.otherInstance = [now, noticed.otherInstance[0]];
  const recent = (time) => now - time < 60_000;
  const { fleet, store } = status;
  const blocks = status.rules.filter((rule) => !rule.dry_run).flatMap((rule) => rule.wide_overrides.filter((o) => o.blocks));
  return [
    isDegraded(status.store) && ["bad", "The store is failing.", outageText(status)],
    !isDegraded(store) && fleet.degraded > 0 && ["bad", `The store is failing for ${plural(fleet.degraded, "other instance")}.`, outageText(status)],
    store.shared && !fleet.shared && ["warn", "Counts and keys are this instance's alone.", "The others' cannot be read from the store."],
    fleet.shared && fleet.reporting < store.instances &&
      ["warn", `Counts and keys cover ${fleet.reporting} of ${store.instances} instances.`, "The others have just started, or have no dashboard."],
    ...blocks.map((o) => ["bad", `Rule ${o.rule} blocks ${whomOf(o)}.`, "Clear its override to let them in."]),
    ...status.store.servers.filter(nearlyFull).map((s) => ["warn", `${s.addr} is nearly full.`, "A full server evicts counters or refuses to count."]),
    nearlyFull(status.store) && status.store.evictions > 0 && ["warn", "The memory store is full.", "It drops the least used counters early."],
    recent(noticed.reload) && ["warn", "The limits failed to reload.", "The last good ones stay in force; the log says why."],
    // One change of instance is a restart. Two are a load balancer.
    !store.shared && recent(noticed.otherInstance[1]) && ["warn", "Several instances answer at this address.", "Charts and keys are those of the latest. Each counts for itself; with Redis they would share one view."],
  ].filter(Boolean);
}

function showAlerts(status, previous) {
  const alerts = alertsOf(status, previous);
  show($("alerts"), alerts.map(([tone, headline, detail]) => el(`p.alert.${tone}`, el("b", headline), ` ${detail}`)));
}
