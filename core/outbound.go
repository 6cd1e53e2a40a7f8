package core

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/internal/request"
)

// pauseRule is the name under which hosts are paused. A pause is a ban on the
// host, which every outbound call checks along with its charges.
const pauseRule = "(pause)"

// AcquireOutbound is Acquire for a request that this program is about to send;
// httplimit.Transport is built on it. It waits as [Policy.Wait] does, also for a
// paused host. keyfunc.Given and keyfunc.Route give the request's host.
func (p *Policy) AcquireOutbound(r *http.Request) (*Ticket, error) {
	host := hostOf(&request.State{HTTP: r, Outbound: true})
	t, err := p.acquire(r.Context(), &Call{Key: host, Request: r, Wait: true}, true)
	if err == nil && t.Allowed {
		t.doneWith(r.Context())
	}
	return t, err
}

func hostOf(req *request.State) string { return keytext.Bounded(keytext.Host(req.HTTP.URL)) }

// Pause makes the limiter's outbound calls to the ticket's host wait for d, on
// every instance. It does nothing on a ticket that is not from AcquireOutbound.
func (t *Ticket) Pause(d time.Duration) {
	if t == nil || !t.work.req.Outbound || d <= 0 {
		return
	}
	t.limiter.ledger.Ban(t.parent, pauseRule, hostOf(&t.work.req), d)
}

func (l *Limiter) addPause(a *attempt, host string) {
	ch := a.add(l.pause, host)
	ch.Limit, ch.Ban = Unlimited(), time.Microsecond
}

// errPaused sends a call back for a new turn. If it only waited for the pause to
// end, the whole queue would leave at once.
var errPaused = errors.New("the host is paused")

// checkPause looks for a pause that began while a call was queued.
func (l *Limiter) checkPause(ctx context.Context, host string) error {
	a := l.begin(peeks)
	defer l.end(a)
	l.addPause(a, host)
	var d Decision
	if err := l.try(ctx, a, &d); err != nil || d.Allowed {
		return err
	}
	return errPaused
}
