package redisstore_test

import (
	"slices"
	"testing"

	"github.com/weir/weir/store"
)

// checkModel holds each answer between those of two models, which differ only
// in when a sliced window gives allowance back. Both take what the store took.
func checkModel(t *testing.T, events []event) {
	early, late := newNaiveModel(false), newNaiveModel(true)
	// The models bound a sliced window only until it has debt, which they place
	// differently. Then the other store is its only check, until it is whole.
	indebted := map[counterID]bool{}
	for i, e := range events {
		soonest, latest := early.follow(events, i), late.follow(events, i)
		for _, c := range e.charges {
			if slicesDebt(c) && late.counter(c).(naiveList).debt > 0 {
				indebted[counterOf(c)] = true
			}
		}
		for j, low := range soonest {
			c, high := e.charges[j], latest[j]
			got := answerOf(c)
			if c.Limit.Count() > 0 && max(got.ResetAfter, low.ResetAfter, high.ResetAfter) == 0 {
				delete(indebted, counterOf(c))
			}
			if got != low && !indebted[counterOf(c)] && (!sliced(c) || !between(got, low, high)) {
				t.Fatalf("charge %d: the model answers\n\t%+v, or at the latest\n\t%+v, after\n%s", j, low, high, history(events, i, c))
			}
		}
	}
}

func between(got, low, high store.Result) bool {
	return (got.Verdict == low.Verdict || got.Verdict == high.Verdict || got.Verdict == store.Unsettled && low.Verdict != high.Verdict) &&
		got.Taken == low.Taken && got.BanLeft == low.BanLeft && got.Delay == 0 && got.Err == nil &&
		low.Remaining >= got.Remaining && got.Remaining >= high.Remaining &&
		low.RetryAfter <= got.RetryAfter && got.RetryAfter <= high.RetryAfter &&
		low.ResetAfter <= got.ResetAfter && got.ResetAfter <= high.ResetAfter
}

// follow gives the model an event, and returns its answers to a Take or Peek.
func (m *naiveModel) follow(events []event, i int) []store.Result {
	e := events[i]
	m.now = e.at
	if e.reset != nil {
		m.reset(*e.reset)
		return nil
	}
	if e.op == store.Take || e.op == store.Peek {
		return m.decide(e, i)
	}
	for _, c := range e.charges {
		switch {
		case e.op == store.Ban:
			m.ban(c)
		case e.late:
			m.settleLate(c, naiveRequest{i + 1, e.at - c.Age.Microseconds(), c.Final})
		case events[e.taken].late && slides(c.Limit):
			m.settle(c, requestOf(c, e.taken, events[e.taken].at-c.Age.Microseconds()))
		default:
			m.settle(c, requestOf(c, e.taken, events[e.taken].at))
		}
	}
	return nil
}

func requestOf(c store.Charge, id int, at int64) naiveRequest {
	if c.Limit.Algorithm() == store.AlgConcurrent {
		c.Cost = 1
	}
	return naiveRequest{id + 1, at, c.Cost}
}

func (m *naiveModel) decide(e event, id int) []store.Result {
	results := make([]store.Result, len(e.charges))
	for i, c := range e.charges {
		// Near the edge of a slice either is right, so there the store has the say.
		banned := m.startsBan(c)
		if slicesDebt(c) {
			banned = c.Verdict == store.Banned && m.banLeft(c) == 0 && c.StartsBan
		}
		if banned && e.op == store.Take {
			m.ban(c)
		}
		results[i] = m.judge(c)
	}
	for i, c := range e.charges {
		results[i].Taken = e.op == store.Take && !slices.ContainsFunc(e.charges, func(o store.Charge) bool {
			return o.Verdict != store.Fits && (!o.DryRun || o.Rule == c.Rule)
		})
		if e.op == store.Take {
			m.see(c, requestOf(c, id, e.at))
		}
		m.describe(c, &results[i])
	}
	return results
}
