package core

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/internal/work"
)

// pauseRule is the name under which outbound calls are paused. A pause is a ban,
// which every outbound call checks along with its charges.
const pauseRule = "(pause)"

// send is [sibling.Send].
func (p *Policy) send(r *http.Request, router request.Router) (t *Ticket, pause func(time.Duration), err error) {
	ctx, host := request.Context(r, router), hostOf(&request.State{HTTP: r, Router: router})
	if t, err = p.acquire(ctx, &Call{Key: host, Request: r, Router: router, Wait: true}, true); err != nil {
		return nil, nil, err
	}
	t.cleanup = work.Watch(t, t.work)
	t.work.EndWith(ctx) // as the request does, whether or not its body is closed
	key := t.pauseKey
	return t, func(d time.Duration) {
		if d > 0 {
			p.limiter.ledger.Ban(ctx, pauseRule, key, d)
		}
	}, nil
}

func hostOf(req *request.State) string { return keytext.Bounded(keytext.Host(req.URL())) }

// pauseKey says whom the upstream has refused, as nearly as the policy knows: the
// host, with the request's other keys, such as its token.
func (a *attempt) pauseKey() string {
	key := hostOf(&a.req)
	host := key
	for _, paid := range a.paying {
		if paid.key != "" && paid.key != host && !paid.rule.settings.Load().DryRun {
			key += "|" + keytext.EscapePart(paid.key)
		}
	}
	return keytext.Bounded(key)
}

func (l *Limiter) addPause(a *attempt, key string) {
	ch := a.add(l.pause, key)
	ch.Limit, ch.Ban = Unlimited(), time.Microsecond
}

// errPaused sends a call back for a new turn. If it only waited for the pause to
// end, the whole queue would leave at once.
var errPaused = errors.New("the call is paused")

// checkPause looks for a pause that began while a call was queued.
func (l *Limiter) checkPause(ctx context.Context, key string) error {
	a := l.begin(peeks)
	defer l.end(a)
	l.addPause(a, key)
	var d Decision
	if err := l.try(ctx, a, &d); err != nil || d.Allowed {
		return err
	}
	return errPaused
}
