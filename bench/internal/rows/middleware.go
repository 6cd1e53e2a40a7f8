package rows

import (
	"net/http"
	"time"

	"github.com/weir/weir/adapters/httplimit"
	"github.com/weir/weir/bench/internal/measure"
	"github.com/weir/weir/bench/internal/peers"
	"github.com/weir/weir/bench/internal/traffic"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

// usualClients is how many clients a row in memory has unless it says otherwise.
const usualClients = 1024

func (b *Bench) middleware() []measure.Row {
	one, two := b.job(memory, 1, usualClients), b.job(memory, 2, usualClients)
	bucket := one
	bucket.fill = false
	allowed := timeLines(false, measure.Times(2), measure.MaxAllocs(2))
	return []measure.Row{
		{Name: "Middleware, allowed, one core", Lines: allowed, Entrants: func() []measure.Entrant {
			return byAddress(b.site(one), core.SlidingWindow)
		}},
		{Name: "Middleware, allowed, two cores", Lines: allowed, Entrants: func() []measure.Entrant {
			return byAddress(b.site(two), core.SlidingWindow)
		}},
		{Name: "Middleware, IPv6, one core", Lines: allowed, Entrants: func() []measure.Entrant {
			return byAddress(b.site(one).overIPv6(), core.SlidingWindow)
		}},
		{Name: "Middleware, IPv6, two cores", Lines: allowed, Entrants: func() []measure.Entrant {
			return byAddress(b.site(two).overIPv6(), core.SlidingWindow)
		}},
		{Name: "Middleware, allowed, headers also encoded", Lines: timeLines(false)[:1], MaxRounds: 3, Entrants: func() []measure.Entrant {
			s := b.site(one)
			s.encode = true
			return byAddress(s, core.SlidingWindow)
		}},
		{Name: "Middleware, token bucket", Lines: timeLines(false, measure.Times(1.5)), Entrants: func() []measure.Entrant {
			return byAddress(b.site(bucket), tokenBucket)
		}},
		{Name: "Middleware, refused", Lines: timeLines(false, measure.Times(2.5)), Entrants: func() []measure.Entrant {
			return byAddress(b.site(one.refused()), core.SlidingWindow)
		}},
		{Name: "Middleware, three rules", Lines: timeLines(false, measure.Times(3)), Entrants: func() []measure.Entrant {
			return threeRules(b.site(one))
		}},
	}
}

// timeLines holds the target against peers that set the same headers, and shows
// the others beside it.
func timeLines(added bool, goals ...measure.Goal) []measure.Line {
	return []measure.Line{
		{Metric: measure.Time, Added: added, Against: measure.Peer, Target: goals},
		{Name: "peers with fewer headers", Metric: measure.Time, Added: added, Against: measure.FewerHeaders},
	}
}

// byAddress is one limit for each client's address.
func byAddress(s site, limit limitFunc) []measure.Entrant {
	keys := len(s.clients)
	weir := s.entrant("weir", measure.Weir, func(t *trial) http.Handler {
		return httplimit.New(t.limiter().Policy(core.By("ip", keyfunc.IP(), limit(t.allowance(keys), t.window))))(ok)
	})
	return append(s.peers(func(t *trial, peer func(peers.Setup) peers.Middleware) http.Handler {
		setup := t.setup(keys)
		setup.Key = s.peerKey
		return peer(setup)(ok)
	}), weir)
}

// threeRules is limits for the address, the user and everybody: one policy in
// weir, and three middlewares in a peer.
func threeRules(s site) []measure.Entrant {
	keys := len(s.clients)
	weir := s.entrant("weir", measure.Weir, func(t *trial) http.Handler {
		return httplimit.New(t.limiter().Policy(
			core.By("ip", keyfunc.IP(), t.limit(keys)),
			core.By("user", keyfunc.User(traffic.UserKey{}), t.limit(keys)),
			core.Global("all", t.limit(1)),
		))(ok)
	})
	return append(s.peers(func(t *trial, peer func(peers.Setup) peers.Middleware) http.Handler {
		ip, user, all := t.setup(keys), t.setup(keys), t.setup(1)
		user.Key, all.Key = userOf, func(*http.Request) string { return "all" }
		return peer(ip)(peer(user)(peer(all)(ok)))
	}), weir)
}

func userOf(r *http.Request) string { return r.Context().Value(traffic.UserKey{}).(string) }

// A limitFunc makes a limit of one kind that admits n in a window.
type limitFunc func(n int, window time.Duration) core.Limit

func tokenBucket(n int, window time.Duration) core.Limit { return core.TokenBucket(n, window, n) }
