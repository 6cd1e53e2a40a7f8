package figures

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/account"
	"github.com/weir/weir/internal/limitset"
	"github.com/weir/weir/internal/sibling"
)

// What a request showed of a key goes out of date: its window moves on, it is reset or
// credited, it changes plan. So the store is asked before a key is called near its limit.

const half = 500_000

// nearest returns the keys that are nearest to a limit now, among those that were seen to be.
func (r *Recorder) nearest(ctx context.Context, rule core.RuleStats, all []Near) []Near {
	all = nearestFirst(all)
	all = all[:min(2*Listed, len(all))]
	var asking sync.WaitGroup
	for i := range all {
		asking.Go(func() { all[i].Usage = r.measure(ctx, rule, all[i]) })
	}
	asking.Wait()
	all = nearestFirst(slices.DeleteFunc(all, func(n Near) bool { return n.share() < half }))
	return all[:min(Listed, len(all))]
}

// nearestFirst sorts, and keeps each key once.
func nearestFirst(all []Near) []Near {
	slices.SortFunc(all, func(a, b Near) int {
		return cmp.Or(cmp.Compare(b.rank(), a.rank()), cmp.Compare(a.Label, b.Label), cmp.Compare(a.Quiet, b.Quiet))
	})
	listed := map[[2]string]bool{}
	return slices.DeleteFunc(all, func(n Near) bool {
		again := listed[[2]string{n.Label, n.Hash}]
		listed[[2]string{n.Label, n.Hash}] = true
		return again
	})
}

// measure returns the key's usage of the limit that it is nearest to, or if the store cannot say, what was seen.
func (r *Recorder) measure(ctx context.Context, rule core.RuleStats, n Near) (most Usage) {
	inner, err := r.inside.Rule(rule.Name)
	if err != nil || rule.Scope == core.Instance && (n.Whole == "" || rule.Scale < 1) { // counted elsewhere, or seen as scaled
		return n.Usage
	}
	standings, err := r.lim.Lookup(account.With(ctx, r.termsOf(rule, inner, n)), rule.Name, n.Key(inner), "")
	if err != nil || slices.ContainsFunc(standings, func(s core.Standing) bool { return s.Degraded }) {
		return n.Usage
	}
	for _, s := range standings {
		u := Usage{s.Limit, n.Anchor, s.Limit.Capacity(), s.Remaining, s.ResetAfter.Seconds()}
		if limitset.IsRate(s.Limit) && !s.Banned && u.share() > most.share() {
			most = u
		}
	}
	return most
}

// termsOf returns an account under which a lookup finds the key's limits. Where
// only a request could tell them, it has the one that was seen.
func (r *Recorder) termsOf(rule core.RuleStats, inner sibling.Rule, n Near) account.Account {
	if !r.NeedsRequest(rule, inner, n.Account != nil) {
		return n.Account.Value()
	}
	terms := account.Account{Limits: []core.Limit{n.Limit}, Anchor: n.Anchor.time()}
	for plan, o := range r.inside.Overrides().Wide(rule.Name) {
		if plan != "" && slices.Contains(o.Limits, n.Limit) {
			terms.Plan = plan
		}
	}
	return terms
}

// NeedsRequest reports whether it takes a request to tell which of a rule's usual limits a key has.
func (r *Recorder) NeedsRequest(rule core.RuleStats, inner sibling.Rule, hasAccount bool) bool {
	planMatters := false
	for _, limits := range rule.Plans {
		planMatters = planMatters || !slices.Equal(limits, rule.Limits)
	}
	for plan, o := range r.inside.Overrides().Wide(rule.Name) {
		planMatters = planMatters || plan != "" && !slices.Equal(o.Limits, rule.Limits)
	}
	return inner.LimitsFor || inner.Accounts != nil && !hasAccount || planMatters && (inner.Plans || !hasAccount)
}

const recheckSteps = 15

// recheck keeps up with the listed keys that have gone quiet, such as one that has just
// moved to a larger plan. Only this instance can ask for their accounts.
func (r *Recorder) recheck(ctx context.Context) {
	for _, rule := range r.lim.Stats().Rules {
		inner, err := r.inside.Rule(rule.Name)
		if err != nil {
			continue
		}
		var due []func()
		r.eachNear(rule.Name, func(t *nearTable, e *nearKey, n Near) {
			// A settlement brings no account with it.
			if e.quiet > 0 && e.quiet%recheckSteps == 0 || e.quiet == 1 && n.Account == nil && inner.Accounts != nil {
				due = append(due, func() {
					e.ask(ctx, inner)
					if n.Client = e.client(inner); r.measure(ctx, rule, n).share() < half {
						t.mu.Lock()
						defer t.mu.Unlock()
						delete(t.keys, e.key)
					}
				})
			}
		})
		for _, check := range due {
			check()
		}
		if inner.Accounts != nil {
			refused, _ := r.refusedBy(rule.Name)
			for _, k := range refused[:min(Listed, len(refused))] {
				if k.quiet > 0 && k.quiet%recheckSteps == 0 {
					k.ask(ctx, inner)
				}
			}
		}
	}
}
