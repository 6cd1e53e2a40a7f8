package core

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/store"
)

// pauseRule is the name under which outbound calls are paused. A pause is a ban,
// which every outbound call checks along with its charges.
const pauseRule = "(pause)"

// AcquireOutbound is Acquire for a request that this program is about to send. It
// waits as [Policy.Wait] does, also for a pause. keyfunc.Given and keyfunc.Route
// give the request's host.
func (p *Policy) AcquireOutbound(r *http.Request) (*Ticket, error) {
	t, err := p.acquire(r.Context(), &Call{Key: hostOf(r), Request: r, Wait: true}, true)
	if err == nil && t.work.needsEnd() {
		t.watch()
		t.work.endWith(r.Context()) // as the request does, whether or not its body is closed
	}
	return t, err
}

func hostOf(r *http.Request) string { return keytext.Bounded(keytext.Host(r.URL)) }

// pauseKey says whom the upstream has refused, as nearly as the policy knows: the
// host, with the request's other keys, such as its token.
func (a *attempt) pauseKey() string {
	key := hostOf(a.req.HTTP)
	host := key
	for _, paid := range a.paying {
		if paid.key != "" && paid.key != host && !paid.rule.settings.Load().dryRun {
			key += "|" + keytext.EscapePart(paid.key)
		}
	}
	return keytext.Bounded(key)
}

// Pause makes the outbound calls with the ticket's host and keys wait for d, on
// every instance. It does nothing on a ticket that is not from AcquireOutbound.
func (t *Ticket) Pause(d time.Duration) {
	if t != nil && t.work != nil && t.work.req.Outbound && d > 0 {
		t.work.limiter.ledger.Ban(t.work.parent, pauseRule, t.work.pauseKey(), d)
	}
}

// addBanCheck adds a charge that takes nothing, and fails while the key is banned.
func (a *attempt) addBanCheck(r *rule, key string) *store.Charge {
	ch := a.add(r, key)
	ch.Limit, ch.Ban = Unlimited(), time.Microsecond
	return ch
}

// errPaused sends a call back for a new turn. If it only waited for the pause to
// end, the whole queue would leave at once.
var errPaused = errors.New("the call is paused")

// checkPause looks for a pause that began while a call was queued.
func (l *Limiter) checkPause(ctx context.Context, key string) error {
	a := l.begin(peeks)
	defer l.end(a)
	a.addBanCheck(l.pause, key)
	var d Decision
	if err := l.try(ctx, a, &d); err != nil || d.Allowed {
		return err
	}
	return errPaused
}
