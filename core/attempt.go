package core

import (
	"net/http"

	"github.com/weir/weir/internal/account"
	"github.com/weir/weir/internal/choice"
	"github.com/weir/weir/internal/guard"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/internal/waiters"
	"github.com/weir/weir/keyfunc"
)

// An attempt is one request on its way through a policy. Attempts are pooled,
// so that a decision allocates nothing.
type attempt struct {
	ledger.Request
	req     request.State
	lines   []line // one for each charge
	guards  guard.Visits
	guarded []*rule // one for each guard
	mode    mode

	paid, paying []Paid // by middleware further out, and by this attempt

	queued, slotted, settles bool // some charge is a leaky bucket, Concurrent, Provisional
	described                int  // the charge that the decision describes

	waiter   waiters.Waiter
	accounts account.Known
	chooser  choice.Chooser
	found    []int // scratch, as is picked
	picked   []*rule

	stripe int
}

// A line is what core knows about a charge and the ledger does not.
type line struct {
	rule *rule
	key  string // as the rule gave it, for reports
}

// counter names the charge's counter as waiters know it. The ledger may have changed the charge's own Key.
func (ln line) counter() waiters.Counter { return waiters.Counter{Rule: ln.rule.Name, Key: ln.key} }

func (a *attempt) counters() []waiters.Counter {
	list := make([]waiters.Counter, len(a.lines))
	for i, ln := range a.lines {
		list[i] = ln.counter()
	}
	return list
}

// A mode is what the caller of a policy can do.
type mode uint8

const (
	canQueue  mode = 1 << iota // wait for a leaky bucket's turn
	canWait                    // wait until a refusal is over
	canFinish                  // tell when and how the request ends
	inHandler                  // settle by hand, inside a handler
	peeks
)

func (l *Limiter) begin(m mode) *attempt {
	a := l.attempts.Get().(*attempt)
	a.mode = m
	return a
}

// needsEnd reports whether anything is left to do when the request ends.
func (a *attempt) needsEnd() bool { return a.slotted || a.settles || len(a.guards) > 0 }

// clear undoes gather.
func (a *attempt) clear() {
	a.Clear()
	a.lines, a.guards, a.guarded, a.paying = a.lines[:0], a.guards[:0], a.guarded[:0], a.paying[:0]
	a.queued, a.slotted, a.settles = false, false, false
}

func (l *Limiter) end(a *attempt) {
	a.clear()
	a.accounts.Forget()
	if a.req.HTTP != nil {
		a.req.Reset()
	}
	l.attempts.Put(a)
}

func (a *attempt) setRequest(r *http.Request, router keyfunc.Router) {
	a.req.HTTP, a.req.Router = r, router
}
