package core

import (
	"time"

	"github.com/weir/weir/internal/limitset"
	"github.com/weir/weir/store"
)

// describe turns the store's results into a decision.
func (a *attempt) describe(d *Decision) {
	d.Allowed, d.Degraded = true, a.Degraded
	if a.described = a.decisive(nil); a.described < 0 {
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

// decisive returns the index of the charge that the decision describes, or -1. If among
// is not nil, it picks from those charges alone.
func (a *attempt) decisive(among func(i int) bool) int {
	best := -1
	for i := range a.Charges {
		ch := &a.Charges[i]
		if ch.DryRun || !a.Lines[i].Answered() || among != nil && !among(i) ||
			limitset.IsUnlimited(ch.Limit) && ch.Verdict == store.Fits {
			continue
		}
		if best < 0 || limitset.Tighter(ch, &a.Charges[best]) {
			best = i
		}
	}
	return best
}

// show picks the limit for the response's headers. A refusal shows a limit that refused,
// or none. Otherwise requests come before any other unit, so that the unit does not change.
func (a *attempt) show(c *Call, adm *Admission) {
	d, i := &adm.Decision, a.described
	if d.Reason.isGuards() || d.Rule == "" {
		return
	}
	shown := func(i int) bool { return !a.lines[i].rule.Hidden }
	if !shown(i) {
		i = a.decisive(shown)
	}
	if i < 0 || !d.Allowed && a.Charges[i].Verdict == store.Fits {
		return
	}
	if d.Allowed && a.isMetered(i, c) {
		if j := a.decisive(func(j int) bool { return shown(j) && !a.isMetered(j, c) && limitset.IsRate(a.Charges[j].Limit) }); j >= 0 {
			i = j
		}
	}
	a.standing(i, c, &adm.Shown)
}

func (a *attempt) isMetered(i int, c *Call) bool {
	_, stated := c.costOf(a.lines[i].rule)
	return (stated || a.lines[i].rule.metered) && !limitset.IsConcurrent(a.Charges[i].Limit)
}

// standings appends one for each limit that may be shown, or for all.
func (a *attempt) standings(list []Standing, c *Call, all bool) []Standing {
	for i, ln := range a.lines {
		if a.Lines[i].Answered() && (all || !ln.rule.Hidden && !a.Charges[i].DryRun) {
			list = append(list, Standing{})
			a.standing(i, c, &list[len(list)-1])
		}
	}
	return list
}

func (a *attempt) standing(i int, c *Call, s *Standing) {
	s.describe(&a.Charges[i], a.Degraded)
	s.Metered = a.isMetered(i, c)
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
