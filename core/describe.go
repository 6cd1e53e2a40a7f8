package core

import (
	"github.com/weir/weir/internal/limitset"
	"github.com/weir/weir/store"
)

// describe turns the store's results into a decision.
func (a *attempt) describe(d *Decision) {
	d.Allowed, d.Degraded = true, a.Degraded
	if a.described = a.Decisive(nil); a.described < 0 {
		return
	}
	ch := &a.Charges[a.described]
	if d.describe(ch); !d.Allowed && ch.Verdict != store.Never && a.Bans(ch.Rule) { // a later limit may have started it
		d.Reason = Banned
	}
}

func (d *Decision) describe(ch *store.Charge) {
	d.Allowed, d.Reason, d.Rule = ch.Verdict == store.Fits, reasons[ch.Verdict], ch.Rule
	d.Limit, d.Remaining, d.RetryAfter, d.ResetAfter = ch.Granted().Capacity(), ch.Remaining, ch.RetryAfter, ch.ResetAfter
}

// show picks the limit for the response's headers.
func (a *attempt) show(c *Call, adm *Admission) {
	if d := &adm.Decision; d.Reason.isGuards() || d.Rule == "" {
		return
	}
	if i := a.Shown(a.described, func(i int) bool { return !a.lines[i].rule.Hidden }, func(i int) bool { return a.isMetered(i, c) }); i >= 0 {
		a.standing(i, c, &adm.Shown)
	}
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
	s.Metered, s.Index = a.isMetered(i, c), a.Rank(i)
}

func (s *Standing) describe(ch *store.Charge, degraded bool) {
	s.Rule, s.Limit, s.Remaining = ch.Rule, ch.Granted(), ch.Remaining
	s.RetryAfter, s.ResetAfter, s.ResetUnix = ch.RetryAfter, ch.ResetAfter, limitset.ResetUnix(ch)
	if ch.PeriodEnd != 0 {
		s.Used, s.Credit = ch.Used, ch.Credit
	}
	s.Banned, s.Degraded = ch.BanLeft > 0, degraded
}
