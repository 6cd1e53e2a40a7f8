package core

import (
	"context"
	"errors"
	"net/http"

	"github.com/weir/weir/internal/work"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/store"
)

// A Call describes work that a policy is asked about.
//
// Without a Request it is a direct call: Key is the key of every rule that has
// one, and rules with a Match are skipped, as are Plan, LimitsFor and Cost
// functions; each is logged once. With a Request, each rule uses its own functions, and Key is what
// keyfunc.Given returns.
type Call struct {
	Key  string
	Keys map[string]string // by rule name, where rules count different things
	Plan string

	// Cost, unless it is zero, is the cost on the rules that have a Cost or a Settle function, and
	// the others count the request as 1. In a policy without such rules it is the cost on all.
	// Costs comes before it, by rule name, and there 0 is 0.
	Cost  int
	Costs map[string]int

	// Standings, if it is not nil, gets what [Policy.Usage] would list after the decision of
	// [Policy.Acquire] or [Policy.Do], at no second call of the store.
	Standings *[]Standing

	// Rules, if not empty, names the rules that apply, whatever their Match and
	// the policy's Except. With it, Usage can list a rule for another route.
	Rules []string

	// Wait makes [Policy.Acquire] and [Policy.Do] wait as [Policy.Wait] does.
	Wait bool

	// Request and Router are set by an adapter's Check and Usage.
	Request *http.Request
	Router  keyfunc.Router

	exactCost bool // a Cost of zero is zero
}

// Allow decides one request for key, and never waits.
//
// A refusal is not an error. An error means that no answer could be given: ctx
// has ended, the store is down under [FailClosed], or a rule has a [Concurrent]
// limit or a [Breaker], which need [Policy.Acquire] or [Policy.Do].
func (p *Policy) Allow(ctx context.Context, key string) (Decision, error) {
	return p.direct(ctx, 0, key, 1, false)
}

// AllowN is Allow for a request that costs n, on the rules that [Call.Cost] is about.
// A cost of 0 charges nothing, and passes while anything is left.
func (p *Policy) AllowN(ctx context.Context, key string, n int) (Decision, error) {
	return p.direct(ctx, 0, key, n, true)
}

// Wait is Allow that waits until the request passes. It starts no ban.
//
// Waiters for a counter are served in the order that they came. The error is nil only
// if the caller may go. It is a [*RefusedError] at once if the wait could never end
// or a leaky bucket's queue is full, and also if the wait, counting those ahead,
// would outlast ctx's deadline.
func (p *Policy) Wait(ctx context.Context, key string) (Decision, error) {
	return p.direct(ctx, canWait|canQueue, key, 1, false)
}

// WaitN is Wait for a request that costs n.
func (p *Policy) WaitN(ctx context.Context, key string, n int) (Decision, error) {
	return p.direct(ctx, canWait|canQueue, key, n, true)
}

// Peek reports what Allow would decide, and charges nothing. Remaining is what
// is left now.
func (p *Policy) Peek(ctx context.Context, key string) (Decision, error) {
	return p.direct(ctx, peeks, key, 1, true)
}

func (p *Policy) direct(ctx context.Context, m mode, key string, cost int, stated bool) (d Decision, err error) {
	if limit := p.soleLimit(); limit != nil && m == 0 && cost == 1 {
		err = p.decideSole(ctx, nil, limit, p.sole.counted(p.sole.about.Counted(key)), new(store.Charge), &d)
		return d, err
	}
	a := p.limiter.begin(m)
	c := Call{Key: key, exactCost: stated}
	if stated {
		c.Cost = cost
	}
	if err = p.decide(ctx, a, &c, &d); err != nil {
		d.Allowed = false
	}
	p.limiter.end(a)
	return d, err
}

// Acquire decides work whose end matters: it holds a Concurrent slot, is
// watched by a breaker, or has a cost to settle. It waits for a leaky bucket's
// turn. The ticket is nil only with an error. Check its Allowed, unless the call
// has Wait, which makes a refusal an error as it is for [Policy.Wait].
//
// ctx bounds only the wait: call the ticket's Done when the work ends. A ticket that
// is dropped without that is ended when it is garbage-collected, and logged.
func (p *Policy) Acquire(ctx context.Context, c Call) (*Ticket, error) {
	t, err := p.acquire(ctx, &c, false)
	if err == nil {
		t.cleanup = work.Watch(t, t.work)
	}
	return t, err
}

func (p *Policy) acquire(ctx context.Context, c *Call, outbound bool) (*Ticket, error) {
	a := p.limiter.begin(canFinish | canQueue)
	defer p.limiter.end(a)
	if c.Wait {
		a.mode |= canWait
	}
	if c.Request != nil {
		a.setRequest(c.Request, c.Router)
		if a.req.Outbound = outbound; !outbound {
			a.mode |= inHandler
		}
	}
	var adm Admission
	if c.Standings != nil {
		adm.Standings = []Standing{}
		defer func() { *c.Standings = adm.Standings }()
	}
	err := p.admit(ctx, a, c, &adm)
	if a.mode&inHandler != 0 && !adm.Decision.Allowed {
		work.NoteRefusal(ctx)
	}
	if err != nil {
		return nil, err
	}
	return p.newTicket(ctx, a, &adm), nil
}

// Do runs f if the policy allows it, and returns its error; a refusal is a
// [*RefusedError]. f gets a context with the breaker's deadline, and may pass it
// to [Report]. To breakers and Settle functions, an error or a panic is status 500.
func (p *Policy) Do(ctx context.Context, c Call, f func(context.Context) error) error {
	t, err := p.acquire(ctx, &c, false)
	if err != nil {
		return err
	}
	if !t.Allowed {
		return &RefusedError{t.Decision}
	}
	status := http.StatusInternalServerError
	defer func() { t.Finish(status) }()
	if err = f(t.Context()); err == nil {
		status = http.StatusOK
	} else if t.work.Notes != nil && isOurs(err) {
		t.work.Notes.Refused.Store(true)
	}
	return err
}

// isOurs reports whether err comes from a policy that kept work from running.
func isOurs(err error) bool {
	_, refused := errors.AsType[*RefusedError](err)
	return refused || errors.Is(err, ErrUnavailable)
}

// Usage lists where a call stands against each limit that applies to it, and
// charges nothing. It leaves out Hidden and DryRun rules, so it can be shown to
// the customer.
func (p *Policy) Usage(ctx context.Context, c Call) ([]Standing, error) {
	a := p.limiter.begin(peeks | canQueue)
	defer p.limiter.end(a)
	if c.Request != nil {
		a.setRequest(c.Request, c.Router)
	}
	if err := p.decide(ctx, a, &c, new(Decision)); err != nil {
		return nil, err
	}
	return a.standings(nil, &c, false), nil
}
