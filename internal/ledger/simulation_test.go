package ledger_test

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/store"
)

var seeds = flag.Int("seeds", 150, "how many seeds the simulation runs")

const (
	timeout = 250 * time.Millisecond
	runTime = 6 * time.Second
	maxCost = 3
)

// Several instances serve callers that cancel, settle and crash, over links that
// fail in every way. No instance may admit more than its share, and once all is
// quiet the store must hold what was served.
func TestSimulation(t *testing.T) {
	var degraded, restarts int
	for seed := range uint64(*seeds) {
		w := simulate(t, seed, func(l *link) store.Store { return l })
		for _, problem := range w.problems {
			t.Errorf("seed %d: %s", seed, problem)
		}
		degraded, restarts = degraded+w.degraded, restarts+w.boots-1
	}
	if t.Logf("%d admitted without the store, %d restarts", degraded, restarts); degraded < *seeds || restarts < *seeds/10 {
		t.Error("the simulation meets too little trouble")
	}
}

// Few seeds bring these about.
func TestSimulationOfRareOrders(t *testing.T) {
	for what, seed := range map[string]uint64{
		"an answer from before a restart comes after the refill": 8717,
		"a refund comes while a share of a shared limit is used": 9373,
	} {
		for _, problem := range simulate(t, seed, func(l *link) store.Store { return l }).problems {
			t.Errorf("%s: %s", what, problem)
		}
	}
}

// A brokenLink breaks one promise of [store.Recoverable].
type brokenLink struct {
	*link
	apply func(l *link, ctx context.Context, op store.Op, charges []store.Charge) error
}

func (b brokenLink) ApplyWithin(ctx context.Context, _ time.Duration, op store.Op, charges []store.Charge) error {
	return b.apply(b.link, ctx, op, charges)
}

func TestTheSimulationCatchesPlantedFaults(t *testing.T) {
	for name, apply := range map[string]func(*link, context.Context, store.Op, []store.Charge) error{
		"a doubt is passed off as a failure": func(l *link, ctx context.Context, op store.Op, charges []store.Charge) error {
			if l.ApplyWithin(ctx, timeout, op, charges) != nil {
				return errRefused
			}
			return nil
		},
		"nothing is restored": func(l *link, ctx context.Context, op store.Op, charges []store.Charge) error {
			if op == store.Restore {
				op = store.Peek
			}
			return l.ApplyWithin(ctx, timeout, op, charges)
		},
		"answers hide what is used": func(l *link, ctx context.Context, op store.Op, charges []store.Charge) error {
			err := l.ApplyWithin(ctx, timeout, op, charges)
			for i := range charges {
				charges[i].Used = 0
			}
			return err
		},
	} {
		caught := false
		for seed := uint64(0); seed < 100 && !caught; seed++ {
			caught = len(simulate(t, seed, func(l *link) store.Store { return brokenLink{l, apply} }).problems) > 0
		}
		if !caught {
			t.Errorf("no seed catches that %s", name)
		}
	}
}

// A world is one run. Its books need the server's lock.
type world struct {
	*server
	rules     []rule
	instances []*instance
	lasting   bool      // nothing comes back during the run
	anchor    time.Time // of quotas; unless the world is lasting, a period ends then

	totals   map[counter]*total
	problems []string
	degraded int

	restartedAt time.Time
}

type rule struct {
	name    string
	limit   store.Limit
	shared  bool
	failure ledger.Failure
	keys    []string
}

// A total is the account of one counter, over all instances.
type total struct {
	rule       rule
	key        string
	used, peak int
	unknown    int // lost in a restart, and known to no running instance
	stale      int // what a restart may bring back although it was refunded

	surely, atMost int // served in the period that begins at the anchor
}

type instance struct {
	*ledger.Ledger
	link    *link
	crashed bool
	books   map[counter]*book
}

// A book is one instance's account of one counter.
type book struct {
	served, applied int // by its callers, and by the store for it
	admissions      []admission

	left, known int // at the store's latest answer
	alone       int // admitted without the store since
	heardAt     time.Time
}

type admission struct {
	began, ended time.Time
	cost         int
}

func simulate(t *testing.T, seed uint64, wrap func(*link) store.Store) (w *world) {
	synctest.Test(t, func(*testing.T) {
		random := rand.New(rand.NewPCG(seed, 0))
		w = newWorld(random, wrap)
		var running sync.WaitGroup
		for _, in := range w.instances {
			for range 2 {
				own := rand.New(rand.NewPCG(random.Uint64(), 1))
				running.Go(func() { w.call(in, own) })
			}
		}
		w.makeTrouble(random)
		running.Wait()
		time.Sleep(5 * time.Second)
		w.checkCounts()
		for _, in := range w.instances {
			_ = in.Close()
		}
		time.Sleep(time.Hour) // for the calls of crashed instances
	})
	return w
}

func newWorld(random *rand.Rand, wrap func(*link) store.Store) *world {
	w := &world{server: newServer(), lasting: random.IntN(4) > 0, totals: map[counter]*total{}}
	window := time.Duration(500+random.IntN(2000)) * time.Millisecond
	if w.anchor = time.Now().Add(2 * window); w.lasting {
		window, w.anchor = 3000*24*time.Hour, time.Time{}
	}
	limit := func(n int) store.Limit {
		return []store.Limit{store.SlidingWindow(n, window), store.FixedWindow(n, window), store.TokenBucket(n, window, n), store.Monthly(n)}[random.IntN(4)]
	}
	failure := func() ledger.Failure {
		return []ledger.Failure{ledger.FailLocal, ledger.FailLocal, ledger.FailLocal, ledger.FailOpen, ledger.FailClosed}[random.IntN(5)]
	}
	w.rules = []rule{
		{"client", limit(30 + random.IntN(60)), false, failure(), []string{"ann", "bob"}},
		{"all", limit(60 + random.IntN(200)), true, failure(), []string{""}},
	}[:1+random.IntN(2)]
	k := 2 + random.IntN(3)
	for range k {
		in := &instance{link: w.link(), books: map[counter]*book{}}
		for _, r := range w.rules {
			for _, key := range r.keys {
				c := counter{r.name, store.DigestOf(key)}
				w.totals[c], in.books[c] = &total{rule: r, key: key}, &book{left: r.limit.Capacity()}
			}
		}
		delays := rand.New(rand.NewPCG(random.Uint64(), 2))
		in.link.latency = func() time.Duration {
			w.mu.Lock()
			defer w.mu.Unlock()
			return time.Duration(100+delays.IntN(8000)) * time.Microsecond
		}
		in.link.heard = func(op store.Op, ch store.Charge) { w.heard(in, op, ch) }
		in.Ledger = ledger.New(wrap(in.link), config(slog.DiscardHandler, k))
		w.instances = append(w.instances, in)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.applied = w.noteApplied
	return w
}

func config(h slog.Handler, instances int) ledger.Config {
	return ledger.Config{
		Log: slog.New(h), Timeout: timeout, Instances: instances,
		Rules: func() []string { return nil }, Record: func(store.Record) {}, Wake: func() {},
	}
}

func (w *world) makeTrouble(random *rand.Rand) {
	for start := time.Now(); time.Since(start) < runTime-2*time.Second; {
		time.Sleep(time.Duration(random.IntN(1500)) * time.Millisecond)
		f, d := 1+fault(random.IntN(int(faults-1))), time.Duration(50+random.IntN(1500))*time.Millisecond
		victim := w.instances[random.IntN(len(w.instances))]
		for _, in := range w.instances {
			if !in.crashed && (in == victim || random.IntN(4) > 0) {
				in.link.fail(f, d)
			}
		}
		switch time.Sleep(d / 2); random.IntN(10) {
		case 0:
			w.restartEmpty()
		case 1:
			victim.link.fail(refusing, 100*365*24*time.Hour)
			w.mu.Lock()
			victim.crashed = true
			w.mu.Unlock()
			w.forget()
		}
		time.Sleep(d / 2)
	}
}

// restartEmpty notes how far the running instances' knowledge is from the truth.
func (w *world) restartEmpty() {
	w.restart()
	w.forget()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.restartedAt = time.Now()
	for _, t := range w.totals {
		t.stale += t.peak - t.used
	}
}

// forget notes, after a restart or a crash, what nobody can restore.
func (w *world) forget() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for c, t := range w.totals {
		known := 0
		for _, in := range w.instances {
			if !in.crashed {
				known = max(known, in.books[c].known)
			}
		}
		if w.boots > 1 {
			t.unknown += max(t.peak-known, 0)
		}
	}
}

// call is one caller's life.
func (w *world) call(in *instance, random *rand.Rand) {
	for start := time.Now(); time.Since(start) < runTime; {
		time.Sleep(time.Duration(1+random.IntN(150_000)) * time.Microsecond)
		var r ledger.Request
		cost, estimate := 1+random.IntN(maxCost), random.IntN(3) == 0
		for _, rule := range w.rules {
			*r.Add(ledger.Terms{Failure: rule.failure, Settles: estimate}) = store.Charge{
				Rule: rule.name, Key: rule.keys[random.IntN(len(rule.keys))], Limit: rule.limit, Cost: cost, Shared: rule.shared, Provisional: estimate,
				Anchor: w.anchor,
			}
		}
		patience := time.Hour
		if random.IntN(8) == 0 {
			patience = time.Duration(random.IntN(20_000)) * time.Microsecond
		}
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		began := time.Now()
		err := in.Decide(ctx, store.Take, &r)
		if cancel(); err != nil || !allFit(r.Charges) {
			continue
		}
		final := cost
		if estimate {
			final = random.IntN(2 * maxCost)
		}
		w.admitted(in, &r, began, final)
		if estimate {
			time.Sleep(time.Duration(random.IntN(400_000)) * time.Microsecond)
			w.refunding(in, &r, began, cost-final)
			_ = in.Settle(ctx, &r, func(ch *store.Charge) bool { ch.Final = final; return true })
		}
	}
}

func allFit(charges []store.Charge) bool {
	for _, ch := range charges {
		if ch.Verdict != store.Fits {
			return false
		}
	}
	return true
}

func (w *world) noteApplied(l *link, op store.Op, ch store.Charge) {
	t := w.totals[counterOf(ch)]
	change := 0
	if op == store.Take && ch.Taken {
		change = ch.Cost
	} else if op == store.Settle {
		change = ch.Final - ch.Cost
	}
	t.used += change
	t.peak = max(t.peak, t.used)
	for _, in := range w.instances {
		if in.link == l {
			in.books[counterOf(ch)].applied += change
		}
	}
	if change < 0 && w.boots > 1 && time.Since(w.restartedAt) < 2*time.Second {
		// It may be for a charge that was lost: one that the memory store no longer
		// refunds, or one that nobody heard of in time to restore it.
		t.stale, t.unknown = t.stale-change, t.unknown-change
	}
}

func (w *world) heard(in *instance, op store.Op, ch store.Charge) {
	w.mu.Lock()
	defer w.mu.Unlock()
	b, left := in.books[counterOf(ch)], ch.Limit.Capacity()-ch.Used
	if ch.Limit.Algorithm() == store.AlgTokenBucket {
		left++ // Used is rounded up, and a refund leaves a sliver
	}
	if op == store.Take || time.Since(b.heardAt) > time.Second {
		b.known = ch.Used - ch.Open // an estimate is not written back
	}
	switch {
	case op == store.Take:
		b.left, b.alone, b.heardAt = left, 0, time.Now()
	case ch.Final < ch.Cost:
		b.left, b.known = max(b.left, left+b.alone), min(b.known, ch.Used-ch.Open)
	default:
		b.left = max(b.left, left+b.alone)
	}
}

// admitted checks a request that passed against the bounds. What it counts of an
// estimate is the lower of that and the final cost, which it has held throughout.
func (w *world) admitted(in *instance, r *ledger.Request, began time.Time, final int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for i, ch := range r.Charges {
		rule, b := w.rules[i], in.books[counterOf(ch)]
		b.served += final
		w.totals[counterOf(ch)].note(w.anchor, began, ch.Cost, final)
		if rule.failure == ledger.FailOpen {
			continue
		}
		if lone := b.lone(rule.limit, began, w.anchor) + ch.Cost; lone > rule.limit.Capacity() {
			w.problem("%v: one instance alone has admitted %d", rule.limit, lone)
		}
		b.admissions = append(b.admissions, admission{began, time.Now(), min(ch.Cost, final)})
		if !r.Degraded || rule.failure != ledger.FailLocal || b.heardAt.After(began) {
			continue
		}
		w.degraded++
		share := max(int(math.Ceil(float64(b.left)/float64(len(w.instances)))), maxCost)
		if w.lasting && b.alone+ch.Cost > min(share, b.left) {
			w.problem("%v: %d admitted without the store, with %d left for %d instances", rule.limit, b.alone+ch.Cost, b.left, len(w.instances))
		}
		b.alone += min(ch.Cost, final)
	}
}

// note counts a request towards the period that begins at a time. Extra cost belongs to
// the period in which it reaches the store, which a fault may put off.
func (t *total) note(start, began time.Time, cost, final int) {
	const longestDelay = 2 * time.Second
	switch {
	case began.After(start):
		t.surely, t.atMost = t.surely+final, t.atMost+final
	case !time.Now().Before(start):
		t.atMost += final
	case time.Until(start) < longestDelay:
		t.atMost += max(final-cost, 0)
	}
}

// refunding notes allowance that comes back here at once, after an answer that counted it.
func (w *world) refunding(in *instance, r *ledger.Request, began time.Time, amount int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, ch := range r.Charges {
		if b := in.books[counterOf(ch)]; r.Degraded && amount > 0 && b.heardAt.After(began) {
			b.left += amount
		}
	}
}

// lone returns the least that a limit would hold of this instance's own admissions
// that had ended before a time.
func (b *book) lone(l store.Limit, before, anchor time.Time) int {
	most, sum := 0, 0
	for i := len(b.admissions) - 1; i >= 0; i-- {
		a := b.admissions[i]
		// A quota's periods are taken apart, leaving out what may be in either.
		samePeriod := a.began.After(anchor) || time.Now().Before(anchor)
		if !a.ended.Before(before) || l.Algorithm() == store.AlgCalendar && !samePeriod {
			continue
		}
		sum += a.cost
		switch windows := float64(time.Since(a.began)) / float64(l.Window()); {
		case l.Algorithm() == store.AlgTokenBucket:
			most = max(most, sum-int(math.Ceil(windows*float64(l.Count()))))
		case l.Algorithm() == store.AlgSlidingWindow && windows < 1, windows < 1e-3:
			most = sum
		case windows < 1: // the span may touch two fixed windows
			most = max(most, sum-l.Count())
		}
	}
	return most
}

func (w *world) checkCounts() {
	for c, t := range w.totals {
		held := w.used(c.rule, t.key, t.rule.limit)
		w.mu.Lock()
		for _, in := range w.instances {
			if b := in.books[c]; w.lasting && !in.crashed && b.applied != b.served {
				w.problem("%v: an instance served %d, and the store was told of %d", t.rule.limit, b.served, b.applied)
			}
		}
		// Debt is capped, and a rule that fails open may get there.
		want := min(t.used, (1+store.MaxDebtWindows)*t.rule.limit.Count())
		switch t.rule.limit.Algorithm() {
		case store.AlgTokenBucket:
			t.stale++
		case store.AlgCalendar:
			intact := w.boots == 1 && !slices.ContainsFunc(w.instances, func(in *instance) bool { return in.crashed })
			if want = t.used; !w.lasting && intact && (held < t.surely || held > t.atMost) {
				w.problem("%v: the new period holds %d, want %d to %d", t.rule.limit, held, t.surely, t.atMost)
			}
		default:
		}
		if w.lasting && (held < want-t.unknown || held > want+t.stale) {
			w.problem("%v: the store holds %d, want %d (-%d, +%d after %d restarts)", t.rule.limit, held, want, t.unknown, t.stale, w.boots-1)
		}
		w.mu.Unlock()
	}
	for _, in := range w.instances {
		if s := in.Status(); !in.crashed && (s.Owed > 0 || s.GivenUp > 0 || s.Degraded) {
			w.problem("five seconds after the trouble: %+v", s)
		}
	}
}

func (w *world) problem(format string, args ...any) {
	w.problems = append(w.problems, fmt.Sprintf(format, args...))
}
