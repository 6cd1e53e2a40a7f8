// Package gate is the part of an adapter that no framework changes: options,
// headers, the refusal, and learning how a request ends.
package gate

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/internal/sibling"
	"github.com/weir/weir/keyfunc"
)

// A Gate is a policy with an adapter's options. H is the type of that adapter's
// refusal handler.
type Gate[H any] struct {
	Settings
	OnRefusal H // nil: the problem body
}

// Settings are the options that do not depend on a framework's types.
type Settings struct {
	Policy *core.Policy
	Router keyfunc.Router // nil: the adapter's own

	ietf, noHeaders, keepDecision bool
	jitter                        time.Duration
	headerFunc                    HeaderFunc

	recent recentTexts
}

// New applies opts, and panics on a wiring mistake.
func New[H any, O ~func(*Gate[H])](p *core.Policy, opts []O) *Gate[H] {
	return Apply(&Gate[H]{Settings: Settings{Policy: NeedPolicy(p)}}, opts)
}

// Apply returns config with opts applied, and panics if one is nil.
func Apply[C any, O ~func(*C)](config *C, opts []O) *C {
	for _, opt := range opts {
		if opt == nil {
			panic("weir: an option is nil; leave it out")
		}
		opt(config)
	}
	return config
}

// Logger returns that of the policy's limiter.
func (s *Settings) Logger() *slog.Logger { return sibling.Of(s.Policy).Logger() }

// NeedPolicy returns p, and panics if there is none.
func NeedPolicy(p *core.Policy) *core.Policy {
	if sibling.Of(p) == nil {
		panic(`weir: the policy is nil or empty; make one with core.New().Policy(core.By("ip", keyfunc.IP(), core.PerMinute(100)))`)
	}
	return p
}

// By returns the policy behind an adapter's one-line form.
func By(key keyfunc.Func, limits []core.Limit) *core.Policy {
	if key == nil {
		panic(`weir: By got a nil key function; pass keyfunc.IP(), or for one counter that everybody shares use New with core.Global`)
	}
	return core.New().Policy(core.By("default", key, limits...))
}

// WithIETFDraft11 adds the RateLimit and RateLimit-Policy fields.
func WithIETFDraft11[H any](g *Gate[H]) { g.ietf = true }

// WithoutHeaders leaves out the X-RateLimit headers.
func WithoutHeaders[H any](g *Gate[H]) { g.noHeaders = true }

// WithHeaderFunc has f add headers of its own.
func WithHeaderFunc[H any](f HeaderFunc) func(*Gate[H]) {
	if f == nil {
		panic("weir: WithHeaderFunc got nil; leave it out for the usual headers alone")
	}
	return func(g *Gate[H]) { g.headerFunc = f }
}

// WithDecision puts the decision in the handler's context.
func WithDecision[H any](g *Gate[H]) { g.keepDecision = true }

// WithJitter adds up to most to each Retry-After.
func WithJitter[H any](most time.Duration) func(*Gate[H]) {
	if most != 0 && most < time.Millisecond {
		panic(fmt.Sprintf("weir: WithJitter needs 0 or at least 1ms, got %v; give it a unit, as in 5*time.Second", most))
	}
	return func(g *Gate[H]) { g.jitter = most }
}

// WithRefusalHandler has the function h answer refusals.
func WithRefusalHandler[H any](h H) func(*Gate[H]) {
	if reflect.ValueOf(h).IsNil() {
		panic("weir: WithRefusalHandler got nil; leave it out for the problem body")
	}
	return func(g *Gate[H]) { g.OnRefusal = h }
}

// Admit decides a request for middleware, and puts the limit's headers in h if
// it is allowed. It reports whether the handler needs nothing but to be called.
// The caller must have deferred v.End.
func (s *Settings) Admit(h http.Header, r *http.Request, router keyfunc.Router, v *Verdict) (plain bool) {
	id := idOf(h)
	v.pass = beginPass(id, nil)
	return s.admit(id, h, r, router, v)
}

// AdmitForeign is Admit for a server that is not built on net/http. id is a pointer
// that stands for the request, or nil. The headers go to v.Header.
func (s *Settings) AdmitForeign(id unsafe.Pointer, h ForeignHeader, source request.Source, v *Verdict) (plain bool) {
	v.pass = beginPass(id, h)
	return s.admit(id, v.pass.header, request.Foreign, source, v)
}

func (s *Settings) admit(id unsafe.Pointer, h Header, r *http.Request, router keyfunc.Router, v *Verdict) (plain bool) {
	p := v.pass
	v.Paid, v.Ends = p.paid, true
	if s.listsAll() {
		p.room = slices.Grow(p.room, 8)
		v.Standings = p.room
	}
	v.Err = s.Policy.Admit(r, router, &v.Admission)
	if !v.Decision.Allowed {
		return false
	}
	v.repeat = len(p.paid) > 0 && len(p.paid) == len(v.Paid)
	if p.paid = v.Paid; v.Ticket != nil {
		p.tickets = append(slices.Clip(p.tickets), v.Ticket)
	}
	s.show(id, h, v)
	return v.Ticket == nil && !s.keepDecision
}

// Check is Admit inside a handler. The verdict's Ticket is nil only with an error.
func (s *Settings) Check(h http.Header, r *http.Request, router keyfunc.Router, call core.Call) Verdict {
	return s.check(idOf(h), h, r, router, call)
}

// CheckForeign is Check with the arguments of AdmitForeign.
func (s *Settings) CheckForeign(id unsafe.Pointer, h ForeignHeader, source request.Source, call core.Call) Verdict {
	return s.check(id, h, request.Foreign, source, call)
}

func (s *Settings) check(id unsafe.Pointer, h Header, r *http.Request, router keyfunc.Router, call core.Call) (v Verdict) {
	if call.Request, call.Router = r, router; call.Standings == nil && s.listsAll() {
		call.Standings = new([]core.Standing)
	}
	if v.Ticket, v.Err = s.Policy.Acquire(request.Context(r, router), call); v.Err == nil {
		v.Decision, v.Shown = v.Ticket.Decision, v.Ticket.Shown
	} else if refused, ok := errors.AsType[*core.RefusedError](v.Err); ok {
		v.Decision, v.Err = refused.Decision, nil
	} else if call.Cost < 0 || call.Costs != nil && errors.Is(v.Err, core.ErrNegativeCost) || errors.Is(v.Err, core.ErrUnknownRule) { // core has logged the others
		s.Logger().Error("weir: Check got a bad Call, and answers 500", "error", v.Err)
	}
	if call.Standings != nil {
		v.Standings = *call.Standings
	}
	if v.Decision.Allowed {
		s.show(id, h, &v)
	}
	return v
}

// Usage lists where the request stands against each limit of p.
func Usage(p *core.Policy, r *http.Request, router keyfunc.Router, call core.Call) ([]core.Standing, error) {
	call.Request, call.Router = r, router
	return NeedPolicy(p).Usage(request.Context(r, router), call)
}
