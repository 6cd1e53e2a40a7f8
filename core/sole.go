package core

import (
	"context"
	"slices"

	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/store"
)

// soleLimit returns the limit of a policy that makes the same one charge in
// memory for every request, as an adapter's By does, or nil. Such a policy has
// nothing to gather, order, compare or wait for, and its meter does the counting.
func (p *Policy) soleLimit() *Limit {
	if p.sole == nil || !p.sole.sources.Overrides.Empty() {
		return nil
	}
	return p.sole.settings.Load().Sole
}

// decideSole is decide for such a policy. It leaves the store's answer in ch,
// which must be zero. req is nil in a direct call.
func (p *Policy) decideSole(ctx context.Context, req *request.State, limit *Limit, key string, ch *store.Charge, d *Decision) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	r := p.sole
	ch.Rule, ch.Limit = r.Name, *limit
	if limit.Algorithm() != store.AlgCalendar {
		ch.Verdict, ch.Remaining, ch.RetryAfter, ch.ResetAfter, ch.UnixMicro = r.meter.Take(key, limit, r.scope == Shared)
	} else if ch.Key, ch.Result = key, r.meter.TakeQuota(key, limit, r.scope == Shared); r.scope != Instance {
		p.limiter.ledger.Watch(ch)
	}
	if d.describe(ch); !d.Allowed && p.limiter.hooks.Used() {
		p.limiter.hooks.Tell(Refusal{ctx, req.Request(), r.Name, r.shown(key), d.Reason, d.RetryAfter, false, "", nil})
	}
	p.limiter.watch.Allowed(ch, key, nil)
	return nil
}

// admitSole is admit for such a policy.
func (p *Policy) admitSole(ctx context.Context, a *attempt, limit *Limit, adm *Admission) error {
	if len(p.except) > 0 && p.exempts(&a.req) {
		adm.Decision.Allowed = true
		return nil
	}
	key := p.sole.counted(p.sole.keyOf(&plainCall, &a.req))
	a.warn(p.sole)
	paid := Paid{p.sole, key, 1}
	if slices.Contains(adm.Paid, paid) {
		adm.Decision.Allowed = true
		return nil
	}
	var ch store.Charge
	err := p.decideSole(ctx, &a.req, limit, key, &ch, &adm.Decision)
	if err == nil {
		if adm.Shown.describe(&ch, false); adm.Standings != nil {
			adm.Standings = append(adm.Standings, adm.Shown)
		}
	}
	if adm.Decision.Allowed && adm.Paid != nil {
		adm.Paid = append(adm.Paid, paid)
	}
	return err
}
