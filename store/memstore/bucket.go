package memstore

import (
	"math"
	"time"

	"golang.org/x/time/rate"

	"github.com/weir/weir/internal/micros"
	"github.com/weir/weir/store"
)

// A bucket is one rate.Limiter that stands in for every token bucket of a shard
// in turn. Counters hold only what was used and when, which is smaller than a
// Limiter, and lets a change of limit keep the tokens used.
type bucket struct{ limiter rate.Limiter }

// epoch is the instant of a counter's last refill, as the limiter sees it. It
// has a monotonic reading, with which Time's arithmetic is fastest.
var (
	epoch       = time.Now()
	beforeEpoch = epoch.Add(-time.Second)
)

func (q *quota) rate() float64 { return micros.Rate(q.n, q.window) }

// refillTime returns how long so many tokens take: cut to nanoseconds as the
// limiter does, then rounded up to microseconds.
func (q *quota) refillTime(tokens float64) int64 {
	if tokens <= 0 {
		return 0
	}
	return int64(min(math.Ceil(math.Floor(tokens/q.rate()*1e9)/1e3), micros.Max))
}

// whole rounds tokens down, except for a last one that is all but there.
func (q *quota) whole(tokens float64) float64 {
	return math.Floor(tokens + min(q.rate()/1e9, 1e-6))
}

// check refills c up to now, and says whether it has cost tokens.
func (b *bucket) check(c *counter, q *quota, now int64, cost float64) standing {
	if c.used == 0 && cost <= q.capacity { // a full bucket has nothing to work out
		return standing{left: q.capacity}
	}
	// A limiter has no negative level, so an overdrawn bucket is given a larger
	// burst, and asked for that much more.
	burst := max(q.capacity, math.Ceil(c.used))
	at, asked := epoch.Add(micros.Duration(now-c.at)), cost+burst-q.capacity

	// Drain a new limiter and let it refill for one second, to the exact level.
	b.limiter = *rate.NewLimiter(rate.Limit(burst-c.used), int(burst))
	b.limiter.AllowN(beforeEpoch, int(burst))
	b.limiter.SetLimitAt(epoch, rate.Limit(q.rate()))

	tokens := b.limiter.TokensAt(at)
	if c.used, c.at = burst-tokens, now; c.used <= 0 {
		c.renew(now) // a higher rate may have filled it early
	}
	s := standing{left: q.whole(q.capacity - c.used)}
	if tokens < asked && !b.limiter.AllowN(at, int(asked)) { // which lets a last nanosecond pass
		s.verdict, s.wait = store.Exceeded, max(q.refillTime(c.used+cost-q.capacity), 1)
	}
	return s
}

// checkTurn decides for a leaky bucket. That is a token bucket with a token for
// each place in its queue, where a request waits until those before it have refilled.
func (b *bucket) checkTurn(c *counter, q *quota, now, maxWait int64) standing {
	s := b.check(c, q, now, 1)
	s.delay = q.refillTime(c.used)
	if s.verdict != store.Fits {
		s.verdict = store.QueueFull
	} else if s.delay > maxWait {
		s.verdict = store.Exceeded
	}
	s.wait = max(s.wait, s.delay-maxWait)
	s.left = min(s.left, q.whole(float64(maxWait)/1e6*q.rate()+1-c.used))
	return s
}
