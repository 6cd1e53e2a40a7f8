// The most refused keys, those nearest to a limit, and the form that looks up any other.

// Each rule's worst key gets a place before any rule's second, so that a flood
// on one rule does not hide the others.
function worstKeys(rules, list, badness) {
  const worstFirst = (a, b) => badness(b) - badness(a);
  return rules
    .flatMap((rule) => rule[list].map((key, rank) => ({ ...key, rule: rule.name, keyed: rule.keyed, first: rank === 0 })))
    .sort((a, b) => b.first - a.first || worstFirst(a, b))
    .slice(0, 10)
    .sort(worstFirst);
}

// Keys with nothing left come last, so that they do not hide those that can still be warned.
const nearness = (key) => key.remaining && (key.capacity - key.remaining) / key.capacity;
const rowId = (key) => `${key.key} ${key.dry_run} ${key.rule}`;
const listed = { keys: [], nearest: [] };

function keyRow(key, figure, detail, time) {
  return el("li", { "data-id": rowId(key) },
    el("button", { "aria-haspopup": "dialog" },
      el("span.chips",
        el(key.keyed ? "span.key" : "span", key.keyed ? key.key : "everybody"),
        nameOf(key),
        key.dry_run && el("span.chip.dry_refused", "dry run"),
        key.override && overrideChip(key.override)),
      figure,
      el("span.note", `${key.rule} · ${detail}`),
      el("span.note", time)));
}

// The reason is that of the latest refusal, which a block that has since ended may have made.
function refusedRow(key) {
  const reason = key.reason !== "can never fit" ? key.reason : key.override?.blocks ? "limit of 0" : "did not fit at the time";
  const figure = el(`b.${key.dry_run ? "dry_refused" : "refused"}`, count(key.count));
  return keyRow(key, figure, reason, key.quiet_seconds < 6 ? "now" : `${span(key.quiet_seconds)} ago`);
}

const nearRow = (key) =>
  keyRow(key, el("b", `${Math.floor((100 * (key.capacity - key.remaining)) / key.capacity)}%`), key.limit, `${count(key.remaining)} left`);

const keyedRuleOptions = () => options(latest.status.rules.filter((rule) => rule.keyed).map(({ name }) => [name, name]));

function showKeys({ rules }) {
  listed.keys = worstKeys(rules, "most_refused", (key) => key.count);
  listed.nearest = worstKeys(rules, "nearest", nearness);
  const lack = Math.max(0, ...rules.map((rule) => rule.most_refused_error));
  show($("keys"), listed.keys.length ? listed.keys.map(refusedRow) : el("li.empty", "Nobody has been refused."));
  show($("keys-error"), lack > 0 && `So many keys are refused that a count may be low by up to ${whole.format(lack)}.`);
  show($("nearest"), listed.nearest.length ? listed.nearest.map(nearRow) : el("li.empty", "Nobody has used half of a limit."));
  show($("find-rule"), keyedRuleOptions());
  $("find").hidden = !$("find-rule").length;
}

for (const list of Object.keys(listed)) {
  onRow($(list), (id) => {
    const { rule, keyed, key, handle } = listed[list].find((row) => rowId(row) === id);
    openEditor(keyed ? { rule, whom: { handle }, shown: key } : { rule });
  });
}

$("find").addEventListener("submit", (event) => {
  event.preventDefault();
  const key = $("find-key").value.trim();
  $("find-key").value = "";
  if (key && latest.status) openEditor({ rule: $("find-rule").value, whom: { key }, shown: "…" });
});
