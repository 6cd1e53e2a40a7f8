package core

import (
	"context"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/account"
	"github.com/weir/weir/internal/guard"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/limitset"
	"github.com/weir/weir/internal/overrides"
	"github.com/weir/weir/internal/ready"
	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/internal/rulelog"
	"github.com/weir/weir/internal/sibling"
	"github.com/weir/weir/internal/work"
	"github.com/weir/weir/keyfunc"
)

// minSpan is the shortest ban or timeout. A shorter one has most likely lost its unit.
const minSpan = time.Millisecond

// A rule is a Rule in use.
type rule struct {
	Rule
	about     ready.Description // of Key
	scope     Scope
	failure   Failure
	terms     ledger.Terms
	billing   work.Rule
	metered   bool // it counts something other than requests
	settings  atomic.Pointer[settings]
	overrides *overrides.Set
	accounts  *account.Source // nil without an Account
	guard     guard.Guard     // its breakers or its shedder; nil if it has neither
	timeout   time.Duration   // its breaker's
	tallies   []tally
	meter     sibling.Meter // if it is its policy's sole rule; counts what the tallies do not

	log *rulelog.Log

	declaresSlots bool // the code gives it a Concurrent limit
}

// settings is the part of a rule that can change at run time. A value is never
// modified once it is in use.
type settings struct {
	limits []Limit
	plans  map[string][]Limit
	keys   map[string][]Limit
	ban    time.Duration
	dryRun bool
	scale  float64

	sole *Limit // if every request gets just this limit, and passes or fails at once
}

var ledgerFailures = map[Failure]ledger.Failure{FailLocal: ledger.FailLocal, FailOpen: ledger.FailOpen, FailClosed: ledger.FailClosed}

func (l *Limiter) compile(def Rule) *rule {
	def.Limits, def.Plans = slices.Clone(def.Limits), clonePlans(def.Plans)
	if def.Breaker != nil {
		def.Breaker = new(*def.Breaker)
	}
	r := &rule{Rule: def, scope: def.Scope, failure: def.Failure, log: rulelog.New(l.log, def.Name)}
	r.about = ready.Describe(r.Key)
	if r.Breaker != nil {
		r.guard, r.timeout = r.newBreakers(), r.Breaker.Timeout
	} else if r.newShedder != nil {
		r.guard = r.newShedder(r.log.Logger)
	}
	if r.Account != nil {
		r.accounts = &account.Source{
			Func:  func(ctx context.Context, key string) account.Account { return account.Account(r.Account(ctx, key)) },
			Usual: func(plan string) []Limit { return r.settings.Load().ofPlan(plan) }, Settles: r.Settle != nil, Log: r.log,
		}
	}
	if r.scope == 0 {
		r.scope = PerClient
		if r.Key == nil || r.keyedByService() {
			r.scope = Shared
		}
	}
	if r.failure == 0 {
		r.failure = l.failure
	}
	byStatus := ready.IsAmong(r.Settle, statusList(nil).settle, RefundServerErrors)
	r.billing = work.Rule{Name: r.Name, ByStatus: byStatus, Stock: byStatus || ready.IsAmong(r.Settle, Reported), Log: r.log}
	if r.Settle != nil {
		r.billing.Settle = func(o work.Outcome) int { return r.Settle(Outcome(o)) }
	}
	r.metered = r.Cost != nil || r.Settle != nil && !r.billing.ByStatus
	r.tallies = make([]tally, l.stripes)
	r.terms = ledger.Terms{Instance: r.scope == Instance, Settles: r.Settle != nil, Failure: ledgerFailures[r.failure]}
	r.install(r.declared())
	r.declaresSlots = r.declared().has(limitset.IsConcurrent)
	return r
}

// install puts settings in force, and returns the previous ones.
func (r *rule) install(s *settings) *settings {
	plain := r.Plan == nil && r.LimitsFor == nil && r.Account == nil && r.Settle == nil && r.guard == nil &&
		len(s.plans) == 0 && len(s.keys) == 0 && s.ban == 0 && !s.has(func(l Limit) bool { return !limitset.IsRate(l) || limitset.IsLeaky(l) })
	if s.sole = nil; plain && len(s.limits) == 1 && !s.dryRun && s.scale == 1 {
		s.sole = &s.limits[0]
	}
	return r.settings.Swap(s)
}

// declared returns the settings as the code has them.
func (r *rule) declared() *settings {
	return &settings{limits: r.Limits, plans: r.Plans, ban: r.Ban, dryRun: r.DryRun, scale: 1}
}

func clonePlans(plans map[string][]Limit) map[string][]Limit {
	clone := make(map[string][]Limit, len(plans))
	for name, limits := range plans {
		clone[name] = slices.Clone(limits)
	}
	return clone
}

// keyedByService reports whether the rule's keys are routes or hosts, and so no client's own.
func (r *rule) keyedByService() bool {
	return r.about.Kind == ready.Route || r.about.Kind == ready.Host
}

// has reports whether any limit, of any plan or key, is of a kind.
func (s *settings) has(kind func(Limit) bool) bool {
	for _, lists := range []map[string][]Limit{s.plans, s.keys, {"": s.limits}} {
		for _, limits := range lists {
			if slices.ContainsFunc(limits, kind) {
				return true
			}
		}
	}
	return false
}

// scaled returns l lowered by the scale.
func (s *settings) scaled(l Limit) Limit {
	return l.Resize(func(n int) int { return max(int(math.Round(float64(n)*s.scale)), 1) })
}

func viewOf(s *request.State) keyfunc.Request { return keyfunc.Request(request.NewView(s)) }
