package core

import (
	"context"
	"net/http"

	"github.com/weir/weir/internal/guard"
	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/internal/work"
	"github.com/weir/weir/keyfunc"
)

// An Admission is the answer to an HTTP request, with what an adapter needs to
// respond. Programs that use one of weir's adapters never meet it.
type Admission struct {
	Decision Decision

	// Shown is the limit for the response's headers. If its Rule is empty,
	// there is none.
	Shown Standing

	// Standings, if it is not nil, has every limit that may be shown appended to it.
	Standings []Standing

	// Ticket is nil unless the policy needs to know how the request ends. Then
	// the handler must run with its Context, and its Finish must be called
	// afterwards, even on a panic.
	Ticket *Ticket

	// Paid, if it is not nil, is what the request has been charged so far. Admit does
	// not charge that again, and appends what it does charge if it allows the request.
	Paid []Paid

	// Ends is the adapter's promise to call End when the handler returns, even on a
	// panic. A request that meets an overload rule then needs no Ticket for that.
	Ends bool
	pass guard.Pass
}

// End does nothing unless Ends was set.
func (adm *Admission) End() {
	if pass := adm.pass; pass != nil {
		adm.pass = nil
		pass.Leave(guard.Succeeded)
	}
}

// A Paid is one rule's charge for a request.
type Paid struct {
	rule *rule
	key  string
	cost int
}

// Admit decides a request for middleware, and waits for a leaky bucket's turn.
// It fills in adm, which must be zero but for Standings, Paid and Ends; returning one would copy it on every
// request. router may be nil. After an error or a refusal, the handler must not run.
func (p *Policy) Admit(r *http.Request, router keyfunc.Router, adm *Admission) error {
	ctx := request.Context(r, router)
	a := p.limiter.begin(canFinish | canQueue)
	a.setRequest(r, router)
	var err error
	if limit := p.soleLimit(); limit != nil {
		err = p.admitSole(ctx, a, limit, adm)
	} else {
		a.paid = adm.Paid
		if err = p.admit(ctx, a, &plainCall, adm); adm.Decision.Allowed && adm.Paid != nil {
			adm.Paid = append(adm.Paid, a.paying...)
		}
		a.paid = nil
	}
	switch {
	case !adm.Decision.Allowed:
		work.NoteRefusal(ctx)
	case adm.Ends && len(a.guards) == 1 && a.guarded[0].Breaker == nil && !a.slotted && !a.settles:
		adm.pass = a.guards[0].Pass
	case a.needsEnd():
		adm.Ticket = p.newTicket(ctx, a, adm)
	}
	p.limiter.end(a)
	return err
}

// plainCall is the Call of middleware. Nothing writes to it.
var plainCall Call

func (p *Policy) admit(ctx context.Context, a *attempt, c *Call, adm *Admission) error {
	err := p.decide(ctx, a, c, &adm.Decision)
	if err != nil {
		adm.Decision.Allowed = false
	} else {
		a.show(c, adm)
	}
	if d := &adm.Decision; adm.Standings != nil && (err == nil || d.Reason != 0) && !d.Reason.isGuards() {
		p.limiter.ledger.Recollect(&a.Request)
		adm.Standings = a.standings(adm.Standings, c, false)
	}
	return err
}
