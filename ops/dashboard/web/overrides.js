// The overrides in force, a page at a time.

const pageSize = 10;
let overridesOffset = 0;

async function fetchOverrides() {
  const rule = $("overrides-rule").value;
  const page = await get("overrides", { rule, offset: overridesOffset, count: pageSize }).catch((error) => {
    if (error.status === 404) $("overrides-rule").value = ""; // a deploy has removed the rule
    throw error;
  });
  if (page.overrides.length || page.offset === 0) return page;
  overridesOffset = Math.max(Math.ceil(page.total / pageSize) - 1, 0) * pageSize;
  return fetchOverrides();
}

function overrideRow(override) {
  return el("li.override", { "data-id": override.id },
    el("b", override.rule),
    el("span.chips", el(override.key ? "span.key" : "span", whomOf(override)), nameOf(override)),
    el("span.chips", overrideChip(override), override.covers && el("span.note", `then ${limitsText(override.covers)}`)),
    el("span.note", timeLeft(override)),
    el("button", { "aria-label": `Clear the override of ${whomOf(override)} on ${override.rule}` }, "Clear"));
}

function showOverrides(status, { total, offset, overrides }) {
  showScope($("overrides-scope"), status.store.shared);
  show($("overrides-rule"), options([["", "All rules"], ...status.rules.map(({ name }) => [name, name])]));
  show($("overrides"), total ? overrides.map(overrideRow) : el("li.empty", "None. Pick a key or a rule to set one."));
  $("pager").hidden = total <= pageSize;
  show($("pager-text"), `${whole.format(offset + 1)}–${whole.format(offset + overrides.length)} of ${whole.format(total)}. To find a key, look it up.`);
  // A button that is really disabled would lose the focus.
  $("previous").ariaDisabled = offset === 0;
  $("next").ariaDisabled = offset + pageSize >= total;
}

function turnTo(offset) {
  overridesOffset = Math.max(offset, 0);
  refresh();
}

$("previous").addEventListener("click", () => turnTo(overridesOffset - pageSize));
$("next").addEventListener("click", () => turnTo(overridesOffset + pageSize));
$("overrides-rule").addEventListener("change", () => turnTo(0));

let toastTimer;

onRow($("overrides"), async (id) => {
  const override = latest.overrides.overrides.find((o) => o.id === id);
  const question = `Clear the override of ${whomOf(override)}?`;
  const next = override.covers ? `Its override of ${limitsText(override.covers)}` : "The usual limits";
  const detail = `On rule ${override.rule} it is now ${effectOf(override)}. ${next} will apply again ${reachOf(latest.status.store)}.`;
  if (!(await confirmed(question, detail, "Clear override"))) return;
  clearTimeout(toastTimer);
  await change("clear", { id, revision: override.revision }, $("toast"));
  toastTimer = setTimeout(() => show($("toast")), 10_000);
});
