package rows

import (
	"time"

	"github.com/weir/weir/core"
)

func limitFeatures() []feature {
	exact, log := counting(64, core.SlidingWindow), counting(10_000, core.SlidingLog)
	leaky := func(n int, window time.Duration) core.Limit { return core.LeakyBucket(n, window, manyCallers) }
	return []feature{
		{name: "sliding window", peers: true},
		{name: "sliding window of 64", limit: exact},
		{name: "sliding log", limit: log, peers: true},
		{name: "fixed window", limit: core.FixedWindow, peers: true},
		{name: "token bucket", limit: tokenBucket, peers: true},
		{name: "leaky bucket", limit: leaky},
		{name: "monthly quota", limit: monthly},
		{name: "a second rule that is unlimited", more: func(_ *trial, r core.Rule) []core.Rule {
			return []core.Rule{core.By("free", r.Key, core.Unlimited())}
		}},
		{name: "a second limit that is concurrent", rule: func(_ *trial, r *core.Rule) { r.Limits = append(r.Limits, core.Concurrent(manyCallers)) }},
		{name: "three limits in one rule", rule: func(t *trial, r *core.Rule) {
			n := t.allowance(t.load.Clients)
			r.Limits = append(r.Limits, core.PerMinute(n*60), core.PerHour(n*3600))
		}},

		{name: "full windows", job: full, peers: true},
		{name: "full sliding logs", job: full, limit: log},

		{name: "refused, sliding window", job: refusing, peers: true},
		{name: "refused, sliding log", job: refusing, limit: core.SlidingLog, than: refused},
		{name: "refused, fixed window", job: refusing, limit: core.FixedWindow, than: refused},
		{name: "refused, token bucket", job: refusing, limit: tokenBucket, than: refused},
	}
}

func monthly(n int, _ time.Duration) core.Limit { return core.Monthly(1000 * n) }

// counting keeps the rate of a limit whose count may be at most n.
func counting(most int, limit limitFunc) limitFunc {
	return func(n int, window time.Duration) core.Limit {
		if n <= most {
			return limit(n, window)
		}
		return limit(most, (window * time.Duration(most) / time.Duration(n)).Truncate(time.Microsecond))
	}
}

// full has few enough clients for each to be in every slice of its window, on Redis too.
func full(j job) job {
	j.load.Clients, j.fill = j.load.Clients/10, true
	return j
}

// refusing has one caller. Remembered refusals never block, so many callers that
// do nothing else would keep the store's own goroutines off the cores.
func refusing(j job) job {
	j.load.Callers, j.load.Clients = 1, min(j.load.Clients/10, 100)
	return j.refused()
}

var refused = &feature{name: "one plain rule, refused", job: refusing}
