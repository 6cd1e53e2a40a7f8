package redisstore_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/store"
	"github.com/weir/weir/store/memstore"
)

// longestHold keeps a slot within its lease, which Redis renews on real time.
const longestHold = 5 * time.Second

// slicedRule is the only rule whose sliding windows may exceed 64.
const slicedRule = "sliced"

func sliced(c store.Charge) bool {
	return c.Rule == slicedRule && c.Limit.Algorithm() == store.AlgSlidingWindow
}

// slicesDebt reports whether c's counter pays off debt in slices.
func slicesDebt(c store.Charge) bool {
	return sliced(c) || c.Limit.Algorithm() == store.AlgSlidingLog && c.Limit.Count() > 256
}

// traffic makes random calls of a memory store, and records them.
type traffic struct {
	*rand.Rand
	t      *testing.T
	store  store.Store
	start  time.Time
	rules  [][]store.Charge
	reset  time.Time // the latest
	open   []int     // events that were taken and are not yet settled
	events []event
}

func recordTraffic(t *testing.T, seed uint64, calls int) (events []event) {
	synctest.Test(t, func(t *testing.T) {
		g := &traffic{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, store: memstore.New(), start: time.Now()}
		for _, name := range pick(g, []string{"only"}, []string{slicedRule}, []string{"a", "b"}, []string{"a", "b", slicedRule}) {
			g.rules = append(g.rules, g.rule(name))
		}
		for len(g.events) < calls {
			g.step()
		}
		events = g.events
	})
	return events
}

func pick[T any](g *traffic, from ...T) T { return from[g.IntN(len(from))] }

func (g *traffic) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *traffic) rule(name string) (charges []store.Charge) {
	c := store.Charge{Rule: name, DryRun: g.oneIn(6), Provisional: g.oneIn(3)}
	if g.oneIn(3) {
		c.Ban = pick(g, time.Microsecond, 300*time.Millisecond, 2*time.Second)
	}
	algorithms := g.Perm(int(store.AlgUnlimited))
	if name == slicedRule {
		algorithms = []int{0, 1 + g.IntN(len(algorithms)-1)}
	}
	for _, algorithm := range algorithms[:pick(g, 1, 1, 2)] {
		window := pick(g, 640*time.Microsecond, 777_777*time.Microsecond, time.Second, time.Second, 3*time.Second, 5*store.UnsettledFor)
		if store.Algorithm(algorithm+1) == store.AlgSlidingWindow && g.oneIn(3) {
			window = pick(g, (1<<32-1)*time.Microsecond, 1<<33*time.Microsecond) // either side of a narrow mark's reach
		}
		c.Limit = g.limit(name, store.Algorithm(algorithm+1), window)
		charges = append(charges, c)
	}
	return charges
}

func (g *traffic) limit(rule string, algorithm store.Algorithm, window time.Duration) store.Limit {
	n := pick(g, 1, 2, 3, 3, 5, 7, 10, 64)
	if rule == slicedRule {
		n = pick(g, 10, 64, 65, 100, 300, 200_000)
	}
	if g.oneIn(25) {
		n = 0
	}
	return map[store.Algorithm]store.Limit{
		store.AlgSlidingWindow: store.SlidingWindow(n, window),
		store.AlgSlidingLog:    store.SlidingLog(n, window),
		store.AlgFixedWindow:   store.FixedWindow(n, window),
		store.AlgTokenBucket:   store.TokenBucket(n, window, 1+g.IntN(2*n+1)),
		store.AlgLeakyBucket:   store.LeakyBucket(n, window, g.IntN(6)),
		store.AlgConcurrent:    store.Concurrent(n),
		store.AlgUnlimited:     store.Unlimited(),
	}[algorithm]
}

func (g *traffic) step() {
	rule := pick(g, g.rules...)
	c := &rule[g.IntN(len(rule))]
	switch roll := g.IntN(100); {
	case roll < 45:
		g.take()
	case roll < 48:
		g.settleLate(*c)
	case roll < 55:
		g.apply(event{op: store.Peek, charges: g.decision()})
	case roll < 70 && len(g.open) > 0:
		g.settle(max(len(g.open)-1-g.IntN(pick(g, 1, 3, 30)), 0))
	case roll < 96:
		// Whole fractions of a window land on its edges, and next to them.
		window := max(c.Limit.Window(), 640*time.Microsecond).Microseconds()
		wait := pick(g, 1, window/64, window/10, window/4, g.Int64N(window/50), g.Int64N(window/4))
		if g.oneIn(10) {
			wait = pick(g, window-1, window, g.Int64N(4*window))
		}
		g.sleep(time.Duration(wait) * time.Microsecond)
	case roll < 98:
		g.settleOlder(store.AlgLeakyBucket, 0) // turns at different rates have no agreed order
		c.Limit = g.limit(c.Rule, c.Limit.Algorithm(), c.Limit.Window())
	case roll < 99:
		g.apply(event{op: store.Ban, charges: g.decision()[:1]})
	default:
		g.sleep(time.Microsecond)
		g.reset = time.Now()
		g.apply(event{reset: &clientID{c.Rule, g.key()}})
	}
}

func (g *traffic) key() string { return pick(g, "ann", "ann", "ann", "bob") }

// decision returns the charges of one or more rules.
func (g *traffic) decision() (charges []store.Charge) {
	for _, i := range g.Perm(len(g.rules))[:1+g.IntN(len(g.rules))] {
		key, cost := g.key(), pick(g, 0, 1, 1, 1, 1, 2, 3, g.IntN(g.rules[i][0].Limit.Capacity()+2))
		for _, c := range g.rules[i] {
			c.Key, c.Cost, c.StartsBan = key, cost, c.Ban > 0 && !c.DryRun && !g.oneIn(4)
			c.MaxWait = pick(g, 0, c.Limit.Window()/2, time.Hour, time.Hour).Truncate(time.Microsecond)
			charges = append(charges, c)
		}
	}
	return charges
}

func (g *traffic) take() {
	charges := g.apply(event{op: store.Take, charges: g.decision()})
	if slices.ContainsFunc(charges, func(c store.Charge) bool { return c.Taken }) {
		g.open = append(g.open, len(g.events)-1)
	}
	c := pick(g, charges...)
	hinted := c.Provisional && c.RetryAfter == max(store.BusyHint, c.BanLeft) // an Unsettled charge's wait is a guess
	if c.RetryAfter == 0 || hinted || c.Limit.Algorithm() == store.AlgConcurrent || !g.oneIn(5) {
		return
	}
	calls := len(g.events)
	g.sleep(c.RetryAfter - time.Microsecond)
	before := g.apply(event{op: store.Peek, charges: []store.Charge{c}})[0]
	g.sleep(time.Microsecond)
	after := g.apply(event{op: store.Peek, charges: []store.Charge{c}})[0]
	// A settle on the way, or a ban that a later charge started, changes the wait.
	undisturbed := len(g.events) == calls+2 && !slices.ContainsFunc(charges, func(o store.Charge) bool { return o.BanLeft > c.BanLeft })
	mayBeLate := slicesDebt(c) && !sliced(c) && c.ResetAfter > c.Limit.Window() // a long log in debt
	if undisturbed && (before.Verdict == store.Fits && !mayBeLate || after.Verdict != store.Fits) {
		g.t.Fatalf("RetryAfter is not true:\n%s", history(g.events, len(g.events)-1, c))
	}
}

// settleLate charges what was served without the store. That was after any
// Reset, which only Redis remembers.
func (g *traffic) settleLate(c store.Charge) {
	if c.Limit.Window() == 0 {
		return
	}
	c.Key, c.Provisional, c.Final = g.key(), false, pick(g, 1, 1, 2, 3, g.IntN(2*c.Limit.Count()+1))
	c.Age = min(time.Duration(g.Int64N(c.Limit.Window().Microseconds()*5/4))*time.Microsecond, time.Since(g.reset))
	g.apply(event{op: store.Settle, charges: []store.Charge{c}, late: true})
	g.open = append(g.open, len(g.events)-1)
}

func (g *traffic) settle(open int) {
	taken := g.open[open]
	g.open = slices.Delete(g.open, open, open+1)
	var charges []store.Charge
	for _, c := range g.events[taken].charges {
		if g.events[taken].late {
			c.Cost = c.Final
		}
		if c.Taken || g.events[taken].late {
			c.Final = pick(g, 0, 0, c.Cost, c.Cost, g.IntN(c.Cost+1), c.Cost+1, c.Cost+g.IntN(4))
			if g.oneIn(12) {
				c.Final = c.Limit.Count() * pick(g, 1, 2, 3, 20)
			}
			charges = append(charges, c)
		}
	}
	g.apply(event{op: store.Settle, charges: charges, taken: taken})
}

// settleOlder settles the open decisions that charged an algorithm at least so long ago.
func (g *traffic) settleOlder(algorithm store.Algorithm, age time.Duration) {
	for i, taken := range slices.Backward(slices.Clone(g.open)) {
		e := g.events[taken]
		charged := slices.ContainsFunc(e.charges, func(c store.Charge) bool { return c.Limit.Algorithm() == algorithm })
		if charged && e.at <= (time.Since(g.start)-age).Microseconds() {
			g.settle(i)
		}
	}
}

func (g *traffic) sleep(d time.Duration) {
	g.settleOlder(store.AlgConcurrent, longestHold-d)
	time.Sleep(d)
}

func (g *traffic) apply(e event) []store.Charge {
	e.at = time.Since(g.start).Microseconds()
	if err := e.call(g.t.Context(), g.store); err != nil {
		g.t.Fatal(err)
	}
	g.events = append(g.events, e)
	return e.charges
}
