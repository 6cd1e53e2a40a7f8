// Figures and names as the page shows them.

const whole = new Intl.NumberFormat("en");
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

const count = (n) => (n < 10_000 ? whole : compact).format(n);
const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
const sum = (list) => list.reduce((a, b) => a + b, 0);

function span(seconds) {
  const s = Math.ceil(seconds);
  if (s < 60) return `${s} s`;
  const minutes = Math.round(s / 60);
  if (minutes < 60) return `${minutes} min`;
  if (minutes >= 48 * 60) return `${Math.round(minutes / (24 * 60))} days`;
  return `${Math.floor(minutes / 60)} h` + (minutes % 60 ? ` ${minutes % 60} min` : "");
}

function bytes(n) {
  const unit = Math.min(Math.floor(Math.log2(n || 1) / 10), 4);
  return `${+(n / 1024 ** unit).toFixed(1)} ${["B", "KiB", "MiB", "GiB", "TiB"][unit]}`;
}

const limitsText = (limits) => limits.join(", ");
const effectOf = (override) => (override.blocks ? "blocked" : limitsText(override.limits));
const timeLeft = (override) => (override.expires ? `${span(override.seconds_left ?? 0)} left` : "until cleared");
const whomOf = (target) => target.key ?? (target.plan ? `plan ${target.plan}` : "all keys");

const nameOf = (key) => key.name && el("span.name", key.name);

const overrideChip = (override, prefix = "") =>
  el(`span.chip.${override.blocks ? "bad" : "warn"}`, prefix + effectOf(override));

const reachOf = (store) => (store.shared ? "on every instance" : "on this instance");

function showScope(node, shared) {
  node.classList.toggle("fleet", shared);
  show(node, shared ? "whole fleet" : "this instance");
}

const meter = (share) => el("svg.meter", { "aria-hidden": true }, el("rect", { width: `${100 * share}%`, height: "100%" }));
