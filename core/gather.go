package core

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weir/weir/internal/account"
	"github.com/weir/weir/internal/choice"
	"github.com/weir/weir/internal/guard"
	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/internal/limitset"
	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/internal/rulelog"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/store"
)

// gather turns a call into charges.
func (p *Policy) gather(ctx context.Context, a *attempt, c *Call) error {
	if c.Cost < 0 {
		return fmt.Errorf("weir: %w, got %d", ErrNegativeCost, c.Cost)
	}
	named := len(c.Rules) > 0
	if named || c.Keys != nil || c.Costs != nil {
		if err := p.checkNames(c); err != nil {
			return err
		}
	}
	var req *request.State
	if a.req.HTTP != nil {
		req = &a.req
		if len(p.except) > 0 && !named && p.exempts(req) {
			return nil
		}
	}
	rules := p.rules
	if p.index != nil && req != nil && !named {
		rules = a.pick(p)
	}
	for _, r := range rules {
		var err error
		if !named && r.Match != nil && req == nil {
			r.log.Once(rulelog.SkipsMatch)
		} else if named && slices.Contains(c.Rules, r.Name) || !named && (r.Match == nil || r.Match(viewOf(req))) {
			r.warnOfSkipped(c, req)
			err = a.addRule(ctx, r, c, req)
		}
		if a.warn(r); err != nil {
			return ruleError(r.Name, err)
		}
	}
	return nil
}

// pick returns the rules that may match the request.
func (a *attempt) pick(p *Policy) []*rule {
	a.found, a.picked = p.index(&a.req, a.found[:0]), a.picked[:0]
	for _, i := range a.found {
		a.picked = append(a.picked, p.rules[i])
	}
	return a.picked
}

// warn logs a mistake that one of the rule's functions has seen.
func (a *attempt) warn(r *rule) {
	if a.req.Mistake != nil {
		r.log.Once(a.req.Mistake)
		a.req.Mistake = nil
	}
}

// warnOfSkipped logs a part of the rule that this way of calling it cannot use.
func (r *rule) warnOfSkipped(c *Call, req *request.State) {
	if req != nil {
		if c == &plainCall && r.Plan == nil && r.Account == nil && len(r.settings.Load().Plans) > 0 {
			r.log.Once(rulelog.NoPlan)
		}
		return
	}
	if r.LimitsFor != nil && r.Account == nil {
		r.log.Once(rulelog.SkipsLimitsFor)
	}
	if r.Plan != nil && c.Plan == "" && r.Account == nil {
		r.log.Once(rulelog.SkipsPlan)
	}
	if _, named := c.Costs[r.Name]; r.Cost != nil && c.Cost == 0 && !c.exactCost && !named {
		r.log.Once(rulelog.SkipsCost)
	}
}

func (p *Policy) checkNames(c *Call) error {
	for _, name := range slices.Concat(c.Rules, slices.Collect(maps.Keys(c.Keys)), slices.Collect(maps.Keys(c.Costs))) {
		if p.rule(name) == nil {
			return ruleError(name, fmt.Errorf("%w in this policy; check the Call's Keys, Costs and Rules", ErrUnknownRule))
		} else if c.Costs[name] < 0 {
			return ruleError(name, fmt.Errorf("%w, got %d", ErrNegativeCost, c.Costs[name]))
		}
	}
	return nil
}

func (p *Policy) exempts(req *request.State) bool {
	view := keyfunc.Request(request.NewView(req).Negated())
	return slices.ContainsFunc(p.except, func(exempt func(keyfunc.Request) bool) bool { return exempt(view) })
}

// costOf returns 1 if the call does not state the rule's cost.
func (c *Call) costOf(r *rule) (cost int, stated bool) {
	if c.Costs != nil {
		if cost, stated = c.Costs[r.Name]; stated {
			return cost, true
		}
	}
	if (c.Cost != 0 || c.exactCost) && r.billing.TakesCost {
		return c.Cost, true
	}
	return 1, false
}

var errNeedsAcquire = errors.New("a Concurrent limit, a Breaker or an overload rule must learn when the work ends; call Acquire or Do, not Allow or Wait")

func (a *attempt) addRule(ctx context.Context, r *rule, c *Call, req *request.State) error {
	s, whole := r.settings.Load(), r.keyOf(c, req)
	key := r.counted(whole)
	cost, stated := c.costOf(r)
	if !stated && r.Cost != nil && req != nil {
		cost = r.Cost(viewOf(req))
	}
	if cost < 0 {
		if r.log.NegativeCost.Due() {
			r.log.Error("weir: Cost returned a negative number", "cost", cost, "fix", "return 0 or more; ContentLength is -1 when unknown")
		}
		if s.DryRun {
			return nil
		}
		return fmt.Errorf("%w, got %d", ErrNegativeCost, cost)
	}
	if a.paid != nil || a.req.Outbound {
		if slices.Contains(a.paid, Paid{r, key, cost}) {
			return nil
		}
		a.paying = append(a.paying, Paid{r, key, cost})
	}
	var acct *account.Account
	if a.mode&peeks != 0 && account.Given(ctx) != nil {
		acct = account.Given(ctx)
	} else if r.accounts != nil {
		var err error
		if acct, err = a.accounts.Ask(ctx, r.accounts, whole); err != nil && s.DryRun {
			return nil
		} else if err != nil {
			return err
		}
	}
	if r.guard != nil {
		if a.mode&canFinish != 0 {
			a.guards, a.guarded = append(a.guards, guard.Visit{Guard: r.guard, Key: key, DryRun: s.DryRun, Timeout: r.timeout}), append(a.guarded, r)
		} else if a.mode&peeks == 0 && !s.DryRun {
			return errNeedsAcquire
		}
	}
	limits := a.chooser.Choose(&r.sources, s, key, c.Plan, req, acct)
	if a.mode&(canFinish|peeks) == 0 && slices.ContainsFunc(limits, limitset.GivesSlots) {
		if s.DryRun {
			return nil
		}
		if r.declaresSlots {
			return errNeedsAcquire
		}
		// An operator's change must not turn every call into an error.
		r.log.Once(rulelog.SlotsWithoutEnd)
		if limits = slices.DeleteFunc(slices.Clone(limits), limitset.GivesSlots); len(limits) == 0 {
			limits = r.Limits
		}
	}
	for _, limit := range limits {
		if !limitset.IsUnlimited(limit) {
			a.addLimit(r, s, key, limit, cost, acct)
		}
	}
	return nil
}

func (a *attempt) addLimit(r *rule, s *choice.Settings, key string, limit Limit, cost int, acct *account.Account) {
	if s.Scale != 1 {
		limit = s.Scaled(limit)
	}
	ch := a.add(r, key)
	ch.Limit, ch.Cost, ch.DryRun = limit, cost, s.DryRun
	if acct != nil {
		ch.Anchor = acct.Anchor
	}
	ch.Shared = r.scope == Shared || a.req.Outbound && r.Scope == 0
	ch.Provisional = !limitset.IsLeaky(limit) && (r.Settle != nil && a.mode&canFinish != 0 || s.Ban > 0 && a.mode&inHandler != 0)
	if !s.DryRun {
		ch.Ban = s.Ban
		ch.StartsBan = s.Ban > 0 && a.mode&canWait == 0 && key != keytext.Empty
	}
	a.settles = a.settles || ch.Provisional
	a.slotted = a.slotted || limitset.IsConcurrent(limit)
	a.queued = a.queued || limitset.IsLeaky(limit)
}

// add appends a blank charge for a rule and key.
func (a *attempt) add(r *rule, key string) *store.Charge {
	a.lines = append(a.lines, line{rule: r, key: key})
	ch := a.Add(r.terms)
	ch.Rule, ch.Key = r.Name, key
	return ch
}
