package core

import (
	"time"

	"github.com/weir/weir/internal/limitset"
	"github.com/weir/weir/store"
)

// describe turns the store's results into a decision.
func (a *attempt) describe(d *Decision) {
	d.Allowed, d.Degraded = true, a.Degraded
	if a.described = a.decisive(false); a.described < 0 {
		return
	}
	ch := &a.Charges[a.described]
	if d.describe(ch); d.Allowed {
		return
	}
	for j := range a.Charges { // a later limit of the rule may have started a ban
		if other := &a.Charges[j]; other.Verdict == store.Banned && other.Rule == ch.Rule && ch.Verdict != store.Never {
			d.Reason = Banned
		}
	}
}

func (d *Decision) describe(ch *store.Charge) {
	d.Allowed, d.Reason, d.Rule = ch.Verdict == store.Fits, reasons[ch.Verdict], ch.Rule
	d.Limit, d.Remaining, d.RetryAfter, d.ResetAfter = ch.Granted().Capacity(), ch.Remaining, ch.RetryAfter, ch.ResetAfter
}

// decisive returns the index of the charge that the decision describes, or -1.
func (a *attempt) decisive(shownOnly bool) int {
	best := -1
	for i := range a.Charges {
		ch, ln := &a.Charges[i], &a.lines[i]
		if ch.DryRun || !a.Lines[i].Answered() || shownOnly && ln.rule.Hidden ||
			limitset.IsUnlimited(ch.Limit) && ch.Verdict == store.Fits {
			continue
		}
		if best < 0 || limitset.Tighter(ch, &a.Charges[best]) {
			best = i
		}
	}
	return best
}

// show fills in what the response's headers may say. A refusal shows a limit
// that refused, or none.
func (a *attempt) show(d *Decision, s *Standing) {
	if d.Reason.isGuards() || d.Rule == "" {
		return
	}
	i := a.described
	if a.lines[i].rule.Hidden {
		i = a.decisive(true)
	}
	if i >= 0 && (d.Allowed || a.Charges[i].Verdict != store.Fits) {
		a.standing(i, s)
	}
}

func (a *attempt) standing(i int, s *Standing) {
	s.describe(&a.Charges[i], a.Degraded)
	for j := i - 1; j >= 0 && a.lines[j].rule == a.lines[i].rule; j-- {
		s.Index++
	}
}

func (s *Standing) describe(ch *store.Charge, degraded bool) {
	now := ch.UnixMicro
	if now == 0 {
		if now = time.Now().UnixMicro(); ch.Taken && !ch.DryRun {
			now -= ch.Delay.Microseconds() // it has waited for its turn since
		}
	}
	s.Rule, s.Limit, s.Remaining = ch.Rule, ch.Granted(), ch.Remaining
	s.RetryAfter, s.ResetAfter = ch.RetryAfter, ch.ResetAfter
	s.ResetUnix = (now + ch.ResetAfter.Microseconds() + 999_999) / 1e6
	if ch.PeriodEnd != 0 {
		if s.Used, s.Credit = ch.Used, ch.Credit; ch.BanLeft < ch.ResetAfter {
			s.ResetUnix = (ch.PeriodEnd + 999_999) / 1e6 // whatever this machine's clock says
		}
	}
	s.Banned, s.Degraded = ch.BanLeft > 0, degraded
}
