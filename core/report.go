package core

import (
	"context"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/account"
	"github.com/weir/weir/internal/limitset"
	"github.com/weir/weir/internal/watch"
	"github.com/weir/weir/store"
)

// A Refusal tells a hook of one refused request.
type Refusal struct {
	Context    context.Context
	Request    *http.Request // nil in a direct call
	Rule       string
	Key        Key
	Reason     Reason
	RetryAfter time.Duration
	DryRun     bool   // the rule would have refused the request, and did not
	Account    string // the Name of the key's account

	account *account.Account // valid during the call
}

// OnRefusal has hook called for each refusal, and for each that a dry run would
// have made, until remove is called. The request waits for it, so it should be quick.
func (l *Limiter) OnRefusal(hook func(Refusal)) (remove func()) {
	if hook == nil {
		panic("weir: OnRefusal got nil; pass a function")
	}
	return l.hooks.Add(hook)
}

// A tally is one stripe of a rule's counts. Each attempt keeps to one stripe and,
// being pooled, mostly to one processor, so no cache line is fought over.
type tally struct {
	allowed, refused, dryRefused, failed, degraded atomic.Uint64
	_                                              [24]byte
}

// report counts a decision, once for each rule, and tells the hooks. A refusal
// counts only for the rule that the decision names.
func (l *Limiter) report(ctx context.Context, a *attempt, d *Decision) {
	if d.Degraded {
		l.watch.Degraded.Tell(watch.Degraded{Context: ctx, Rule: d.Rule, Allowed: d.Allowed})
	}
	for i := 0; l.watch.Near.Used() && d.Allowed && i < len(a.lines); i++ {
		l.watch.Allowed(&a.Charges[i], a.lines[i].key, a.accounts.Of(a.lines[i].rule.accounts))
	}
	for i := 0; i < len(a.lines) && !d.Reason.isGuards(); {
		ln, worst := &a.lines[i], &a.Charges[i]
		for i++; i < len(a.lines) && a.lines[i].rule == ln.rule; i++ {
			if limitset.Tighter(&a.Charges[i], worst) {
				worst = &a.Charges[i]
			}
		}
		switch {
		case worst.DryRun && worst.Verdict != store.Fits:
			l.reportRefusal(ctx, a, ln.rule, ln.key, reasons[worst.Verdict], worst.RetryAfter, true)
		case d.Allowed:
			ln.rule.tallies[a.stripe].allowed.Add(1)
		case d.Rule == ln.rule.Name:
			l.reportRefusal(ctx, a, ln.rule, ln.key, d.Reason, d.RetryAfter, false)
		default:
			continue
		}
		if d.Degraded {
			ln.rule.tallies[a.stripe].degraded.Add(1)
		}
	}
	for i, r := range a.guarded {
		if g := &a.guards[i]; g.Refused() {
			l.reportRefusal(ctx, a, r, g.Key, r.guardReason(), g.RetryAfter, g.DryRun)
		} else if d.Allowed && !slices.ContainsFunc(a.lines, func(ln line) bool { return ln.rule == r }) {
			r.tallies[a.stripe].allowed.Add(1)
		}
	}
}

func (l *Limiter) reportRefusal(ctx context.Context, a *attempt, r *rule, key string, why Reason, retryAfter time.Duration, dryRun bool) {
	if !dryRun {
		r.tallies[a.stripe].refused.Add(1)
	} else if r.tallies[a.stripe].dryRefused.Add(1); r.log.DryRun.Due() {
		r.log.Info("weir: dry run: the rule would refuse a request", "key", r.shown(key), "reason", why)
	}
	if l.hooks.Used() {
		l.hooks.Tell(Refusal{ctx, a.req.Request(), r.Name, r.shown(key), why, retryAfter, dryRun, a.accounts.Name(r.accounts), a.accounts.Of(r.accounts)})
	}
}
