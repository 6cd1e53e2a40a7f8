// The dialog for one key or one whole rule: where it stands, and what can be done to it.

// editing.whom is {key} or {handle}, and is missing for a whole rule.
let editing = null;

function openEditor(subject) {
  editing = subject;
  show($("editor-rule"), subject.whom ? keyedRuleOptions() : options(latest.status.rules.map(({ name }) => [name, name])));
  $("editor-rule").value = subject.rule;
  $("change").reset();
  startOver();
  $("editor").showModal();
  $("editor-title").focus();
}

// startOver drops what was shown about another key, rule or plan.
function startOver(plan = "") {
  editing = { ...editing, rule: $("editor-rule").value, plan, allowance: null, error: null };
  const plans = Object.keys(ruleNamed(editing.rule).plans);
  show($("editor-plan"), options([["", editing.whom ? "its own" : "all keys"], ...plans.map((p) => [p, editing.whom ? p : `plan ${p}`])]));
  $("editor-plan").value = plan;
  $("editor-plan-label").hidden = !plans.length;
  show($("editor-plan-text"), editing.whom ? "Under plan" : "Applies to");
  show($("outcome"));
  refreshEditor();
}

const hasCounter = () => Boolean(editing.whom) || !ruleNamed(editing.rule).keyed;

async function refreshEditor() {
  const subject = editing;
  if (!subject || !ruleNamed(subject.rule)) return;
  showEditor();
  if (!hasCounter()) return;
  const asked = (subject.asked = {});
  const result = await post("lookup", { rule: subject.rule, plan: subject.plan, ...subject.whom })
    .then((allowance) => ({ allowance, shown: allowance.key, error: null }), (error) => ({ allowance: null, error }));
  if (editing !== subject || subject.asked !== asked) return;
  Object.assign(subject, result);
  showEditor();
}

const editedOverride = () =>
  editing.whom ? editing.allowance?.override : ruleNamed(editing.rule).wide_overrides.find((o) => (o.plan ?? "") === editing.plan);

function showEditor() {
  const { whom, shown, plan, allowance, error } = editing;
  const rule = ruleNamed(editing.rule);
  const override = editedOverride();
  const usual = rule.plans[plan] ?? rule.limits;
  show($("editor-title"), whom ? ["Key ", el("span.key", shown), " ", nameOf(allowance ?? {})] : `Rule ${rule.name}`);
  show($("standing"),
    error && el("p.alert.bad", `Cannot look it up: ${error.message}.`),
    allowance && allowanceOf(allowance, rule),
    (override || !hasCounter()) && el("p", `Limits of the ${plan ? "plan" : "rule"}: ${limitsText(usual) || "none"}`),
    override && el("p", "Override: ", overrideChip(override), ` ${timeLeft(override)}`, override.covers && `, then ${limitsText(override.covers)} again`),
    rule.dry_run && el("p.note", "This rule is a dry run: it refuses nobody, so it cannot block."));
  setAvailable($("reset"), hasCounter());
  setAvailable($("unset"), Boolean(override));
  setAvailable($("block"), !rule.dry_run);
  $("editor-undo").hidden = !hasCounter() && !override;
  show($("reset"), whom ? "Reset usage and ban" : "Reset usage");
  show($("unset"), override?.blocks ? "Lift block" : "Clear override");
  show($("block"), whom ? "Block key" : `Block ${whomOf({ plan })}`);
  showScope($("editor-scope"), latest.status.store.shared);
}

function setAvailable(button, available) {
  if (!available && button === document.activeElement) $("editor-title").focus();
  button.hidden = !available;
}

const editedTarget = () => ({ rule: editing.rule, ...(editing.whom ?? (editing.plan ? { plan: editing.plan } : { all_keys: true })) });

// Anything wider than one key is asked about first, once the server has found no fault with it.
async function setOverride(action, limits) {
  const body = { ...editedTarget(), for: $("span").value, limits };
  if (!editing.whom) {
    const subject = editing;
    const preview = await post(action, { ...body, preview: true }).catch((error) => say($("outcome"), "bad", `Not done: ${error.message}.`));
    if (!preview || editing !== subject || $("confirm").open) return;
    show($("outcome"));
    const whom = `${whomOf(body)} on rule ${body.rule}`;
    const effect = limits ? `gets ${limitsText(limits)}` : "is refused";
    const lasting = `${reachOf(latest.status.store)}, ${body.for && "for "}${$("span").selectedOptions[0].text}`;
    const spared = `keys with an override or a line in the limit file${body.plan ? "" : ", and plans with an override,"}`;
    const detail = `Every ${body.plan ? "key on this plan" : "key"} ${effect} ${lasting}. Only ${spared} are left as they are.`;
    const verb = limits ? "Override" : "Block";
    body.confirm = await confirmed(`${verb} ${whom}?`, detail, `${verb} ${whomOf(body)}`, preview.warnings);
    if (!body.confirm) return;
  }
  await change(action, body, $("outcome"));
}

onPress($("block"), () => setOverride("block"));
onPress($("reset"), () => change("reset", { rule: editing.rule, ...editing.whom }, $("outcome")));
onPress($("unset"), () => change("clear", { ...editedTarget(), revision: editedOverride().revision }, $("outcome")));
$("change").addEventListener("submit", (event) => {
  event.preventDefault();
  // The commas in "1,000/min" and "10/s, burst 5" do not part two limits.
  setOverride("override", $("limits").value.split(/(?<!\d),\s*(?=\d)|,\s+(?=\d)/));
});
$("editor-rule").addEventListener("change", () => startOver());
$("editor-plan").addEventListener("change", () => startOver($("editor-plan").value));
$("editor-close").addEventListener("click", () => $("editor").close());
$("editor").addEventListener("close", () => {
  if (!$("editor").open) editing = null;
});
