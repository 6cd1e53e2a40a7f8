// Package pace is what the adapters for outbound calls share: waiting for a turn,
// and pausing when a response asks for that.
package pace

import (
	"fmt"
	"net/http"
	"time"

	"github.com/weir/weir/adapters/internal/gate"
	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/sibling"
	"github.com/weir/weir/keyfunc"
)

// A Pacer is a policy for outbound calls, with its options.
type Pacer struct {
	policy   *core.Policy
	maxPause time.Duration
}

// New applies opts, and panics on a wiring mistake.
func New[O ~func(*Pacer)](p *core.Policy, opts []O) *Pacer {
	return gate.Apply(&Pacer{policy: gate.NeedPolicy(p), maxPause: time.Minute}, opts)
}

// WithMaxPause sets the longest that a response can pause calls.
func WithMaxPause(d time.Duration) func(*Pacer) {
	if d != 0 && d < time.Millisecond {
		panic(fmt.Sprintf("weir: WithMaxPause needs 0 or at least 1ms, got %v; give it a unit, as in 30*time.Second", d))
	}
	return func(p *Pacer) { p.maxPause = d }
}

// A Call may be sent. Its ticket must be finished.
type Call struct {
	*core.Ticket
	pause    func(time.Duration)
	maxPause time.Duration
}

// Wait returns when r may be sent. router is nil unless r is request.Foreign.
func (p *Pacer) Wait(r *http.Request, router keyfunc.Router) (Call, error) {
	ticket, pause, err := sibling.Send(p.policy, r, router)
	if err != nil {
		return Call{}, err
	}
	return Call{ticket.(*core.Ticket), pause, p.maxPause}, nil
}

// Pause makes later calls with the same key wait as long as asked returns, within
// the longest pause. If pauses are off it does not ask.
func (c Call) Pause(asked func() time.Duration) {
	if c.maxPause > 0 {
		c.pause(min(asked(), c.maxPause))
	}
}
