package storetest

import (
	"slices"
	"time"

	"github.com/weir/weir/store"
)

// quota returns a charge on a limit whose period ends so many ticks from now, by the
// store's own clock. A store may fail a quota, and the check then ends here.
func (s *scene) quota(limit store.Limit, endsIn ticks) store.Charge {
	c := s.charge(limit)
	probe := []store.Charge{c}
	if err := s.store.Apply(s.ctx, store.Peek, probe); err != nil || probe[0].Err != nil {
		probe[0].Result = store.Result{}
		if s.store.Apply(s.ctx, store.Take, probe) == nil && probe[0].Err == nil {
			s.failf("%v: Peek failed, and Take did not", limit)
		}
		s.end()
	}
	if probe[0].PeriodEnd == 0 {
		s.failf("%v: want a PeriodEnd, or an error from a store that has no quotas; got %+v", limit, probe[0].Result)
	}
	now := time.UnixMicro(probe[0].PeriodEnd).Add(-probe[0].ResetAfter)
	c.Anchor = now.Add(s.span(endsIn)).In(time.FixedZone("", 5*3600+45*60))
	return c
}

func (s *scene) credit(amount int, id string, c store.Charge) answer {
	c.Cost, c.Final = 0, amount
	if id == "" {
		return s.apply(store.Credit, c)[0]
	}
	note := store.Charge{Rule: c.Rule, Key: id, Digest: store.DigestOf(id), Limit: store.Unlimited(), Ban: long}
	note.Digest[0] = store.DigestOf(c.Key)[0]
	answers := s.apply(store.Credit, note, c)
	answers[0].expect(answers[0].BanLeft > 0, "a BanLeft for the id")
	return answers[1]
}

func (s *scene) alert(percent int, want bool, c store.Charge) {
	c.Cost, c.Final = 0, percent
	a := s.apply(store.Alert, c)[0]
	a.expect(a.Taken == want && (!want || int(a.Alerted) == percent), "Taken %t for %d%%", want, percent)
}

func (a answer) usedUp() answer { return a.refused(store.QuotaUsedUp) }

func (a answer) holds(used, credit int) answer {
	return a.expect(a.Used == used && a.Credit == credit, "Used %d and Credit %d", used, credit)
}

func quotaChecks() (list []check) {
	for name, limit := range map[string]func(int) store.Limit{"daily": store.Daily, "weekly": store.Weekly, "monthly": store.Monthly} {
		list = append(list, check{name: name + "/a period ends at the anchor", run: func(s *scene) {
			c := s.quota(limit(3), 4)
			first := s.take(costing(2, c)).passes().leaves(1).holds(2, 0)
			first.expect(first.PeriodEnd == c.Anchor.UnixMicro(), "PeriodEnd %d", c.Anchor.UnixMicro()).wholeIn(4)
			s.take(costing(2, c)).usedUp().leaves(1).retryIn(4)
			s.take(costing(4, c)).refused(store.Never)
			s.justBefore(4)
			s.admits(1, 2, c)
			s.at(4)
			_, end := c.Limit.Period(c.Anchor, c.Anchor)
			next := s.take(c).passes().leaves(2)
			next.expect(next.PeriodEnd == end.UnixMicro(), "PeriodEnd %d", end.UnixMicro())
		}})
	}
	return slices.Concat(list, []check{
		{name: "quota/a running period keeps its end and its usage", run: func(s *scene) {
			c := s.quota(store.Monthly(2), 4)
			s.admits(2, 3, c)
			c.Limit, c.Anchor = store.Monthly(3), c.Anchor.Add(s.span(4))
			s.take(c).passes().leaves(0).wholeIn(4)
			s.at(4)
			s.take(c).passes().leaves(2).wholeIn(4)
		}},
		{name: "quota/overage is counted, starts no ban and ends with its period", run: func(s *scene) {
			c := banning(s, 100, s.quota(store.Daily(5), 4))
			s.take(c).passes().settle(500)
			s.take(c).usedUp().leaves(0).holds(500, 0).retryIn(4)
			s.at(4)
			s.peek(c).fits().leaves(5)
		}},
		{name: "quota/a refund stays in its period, and extra cost is charged now", run: func(s *scene) {
			c := s.quota(store.Daily(10), 4)
			refunded, early, more := s.take(c).passes(), s.take(costing(3, c)).passes(), s.take(c).passes()
			refunded.settle(0)
			s.peek(c).fits().holds(4, 0)
			s.at(5)
			s.take(costing(4, c)).passes()
			early.settle(0)
			more.settle(3)
			s.peek(c).fits().holds(6, 0)
		}},
		{name: "quota/a late charge goes to its own period, or to none", run: func(s *scene) {
			c := s.quota(store.Daily(10), 4)
			c.PeriodEnd = c.Anchor.UnixMicro()
			s.served(3, 1, c).holds(3, 0).settle(2)
			s.peek(c).fits().holds(2, 0).wholeIn(4)
			s.at(4)
			s.take(c).passes()
			s.served(3, 1, c).holds(1, 0).settle(0)
			s.peek(c).fits().holds(1, 0)
		}},
		{name: "quota/credits add up, count once for an id and end with their period", run: func(s *scene) {
			c := s.quota(store.Monthly(2), 4)
			s.credit(3, "first", c).passes().holds(0, 3).wholeIn(4)
			s.credit(3, "first", c).fits().holds(0, 3)
			s.credit(1, "", c).passes()
			s.credit(1, "", c).passes()
			s.take(costing(8, c)).refused(store.Never)
			s.take(costing(7, c)).passes().leaves(0).holds(7, 5)
			c.Limit = store.Monthly(4)
			s.peek(c).fits().leaves(2)
			s.at(4)
			s.credit(3, "first", c).fits().holds(0, 0)
			s.credit(1, "second", c).passes()
			c.PeriodEnd = c.Anchor.UnixMicro()
			s.credit(-1, "", c).fits()
			s.peek(c).fits().leaves(5)
		}},
		{name: "quota/an alert is given once in a period, for settled usage", run: func(s *scene) {
			c := s.quota(store.Daily(8), 4)
			s.credit(2, "", c)
			estimate := costing(9, c)
			estimate.Provisional = true
			open := s.take(estimate).passes()
			s.take(costing(2, c)).unsettled()
			s.alert(80, false, c)
			open.settle(7)
			s.alert(80, false, c)
			last := s.take(c).passes()
			s.alert(80, true, c)
			s.alert(80, false, c)
			s.alert(100, false, c)
			last.settle(0)
			s.take(c).passes()
			s.alert(80, false, c)
			s.at(4)
			s.take(costing(7, c)).passes()
			s.alert(80, true, c)
		}},
		{name: "quota/an estimate that stays open raises an alert only if that is asked for", exact: true, run: func(s *scene) {
			c := s.quota(store.Daily(1), 1000)
			estimate := c
			estimate.Provisional = true
			s.take(estimate).passes()
			s.alert(100, false, estimate)
			s.wait(2 * store.UnsettledFor)
			s.alert(100, false, c)
			s.alert(100, true, estimate)
		}},
	})
}
