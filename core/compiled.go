package core

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/account"
	"github.com/weir/weir/internal/choice"
	"github.com/weir/weir/internal/guard"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/limitset"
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
	about    ready.Description // of Key
	scope    Scope
	failure  Failure
	terms    ledger.Terms
	billing  work.Rule
	metered  bool // it counts something other than requests
	settings atomic.Pointer[choice.Settings]
	sources  choice.Sources
	accounts *account.Source // nil without an Account
	guard    guard.Guard     // its breakers or its shedder; nil if it has neither
	timeout  time.Duration   // its breaker's
	tallies  []tally
	meter    sibling.Meter // if it is its policy's sole rule; counts what the tallies do not

	log *rulelog.Log

	declaresSlots bool // the code gives it a Concurrent limit
}

var ledgerFailures = map[Failure]ledger.Failure{FailLocal: ledger.FailLocal, FailOpen: ledger.FailOpen, FailClosed: ledger.FailClosed}

func (l *Limiter) compile(def Rule) *rule {
	def.Limits, def.Plans = slices.Clone(def.Limits), choice.ClonePlans(def.Plans)
	if def.Breaker != nil {
		def.Breaker = new(*def.Breaker)
	}
	r := &rule{Rule: def, scope: def.Scope, failure: def.Failure, log: rulelog.New(l.log, def.Name)}
	r.about, r.sources = ready.Describe(r.Key), choice.Sources{Plan: r.Plan, LimitsFor: r.LimitsFor, Accepts: r.accepts}
	if r.Breaker != nil {
		r.guard, r.timeout = r.newBreakers(), r.Breaker.Timeout
	} else if r.newShedder != nil {
		r.guard = r.newShedder(r.log.Logger)
	}
	if r.Account != nil {
		r.accounts = &account.Source{
			Func:  func(ctx context.Context, key string) account.Account { return account.Account(r.Account(ctx, key)) },
			Usual: func(plan string) []Limit { return r.settings.Load().OfPlan(plan) }, Settles: r.Settle != nil, Log: r.log,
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
	r.declaresSlots = r.declared().Has(limitset.IsConcurrent)
	return r
}

// install puts settings in force, and returns the previous ones.
func (r *rule) install(s *choice.Settings) *choice.Settings {
	plain := r.Plan == nil && r.LimitsFor == nil && r.Account == nil && r.Settle == nil && r.guard == nil &&
		len(s.Plans) == 0 && len(s.Keys) == 0 && s.Ban == 0 && !s.Has(func(l Limit) bool { return !limitset.IsRate(l) || limitset.IsLeaky(l) })
	if s.Sole = nil; plain && len(s.Limits) == 1 && !s.DryRun && s.Scale == 1 {
		s.Sole = &s.Limits[0]
	}
	return r.settings.Swap(s)
}

// declared returns the settings as the code has them.
func (r *rule) declared() *choice.Settings {
	return &choice.Settings{Limits: r.Limits, Plans: r.Plans, Ban: r.Ban, DryRun: r.DryRun, Scale: 1}
}

// keyedByService reports whether the rule's keys are routes or hosts, and so no client's own.
func (r *rule) keyedByService() bool {
	return r.about.Kind == ready.Route || r.about.Kind == ready.Host
}

// accepts checks what LimitsFor has returned.
func (r *rule) accepts(limits []Limit, key string) bool {
	err := r.validateLimits(limits)
	if err != nil && r.log.InvalidLimits.Due() {
		r.log.Error("weir: LimitsFor returned invalid limits; using the plan's", "key", r.shown(key), "error", err)
	}
	return err == nil
}

func viewOf(s *request.State) keyfunc.Request { return keyfunc.Request(request.NewView(s)) }
