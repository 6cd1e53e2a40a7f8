package ledger

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/micros"
	"github.com/weir/weir/internal/ticks"
	"github.com/weir/weir/store"
	"github.com/weir/weir/store/memstore"
)

// shared is the ledger of a store outside this process, which can fail.
type shared struct {
	Config
	store       store.Store
	remote      store.Remote      // nil unless the store is one
	recoverable store.Recoverable // the same
	reserver    store.Reserver    // the same, and only with Reserves
	local       *memstore.Store   // for Instance rules, and for slots in an outage

	clock  micros.Clock
	health health
	fleet  fleet
	alerts *alerts
	closed atomic.Bool

	// One lock is enough: it is held for a fraction of what a call to the store costs.
	mu       sync.Mutex
	book     book
	sweeper  *time.Timer
	sweepDue float64
	epoch    float64 // see storeEpoch

	localBytes int64
	measuredAt float64

	payer
	losses   losses
	reserves map[*entry]*reserve
	shelves  []shelf // one for each page
}

func newShared(st store.Store, c Config) *shared {
	s := &shared{Config: c, store: st, local: memstore.New(memstore.WithMaxBytes(localBytes)), clock: micros.NewClock(), sweepDue: never}
	s.remote, _ = st.(store.Remote)
	s.recoverable, _ = st.(store.Recoverable)
	if c.Reserves {
		s.reserver, _ = st.(store.Reserver)
		s.reserves, s.shelves = map[*entry]*reserve{}, make([]shelf, len(s.book.pages))
	}
	s.book.seed, s.book.maxBytes = maphash.MakeSeed(), maxBytes
	s.fleet.leave = func() {}
	s.fleet.instances.Store(int64(c.Instances))
	s.paying, s.doubted = map[*entry]*payment{}, map[*entry]int{}
	return s
}

// now is never 0, which stands for no time at all.
func (s *shared) now() float64 { return float64(s.clock.Elapsed() + 1) }

func (s *shared) lock() (now float64) {
	s.mu.Lock()
	return s.now()
}

// unlock logs what was given up, since the user's logger must not run under the lock.
func (s *shared) unlock() {
	lines := s.losses.lines
	s.losses.lines = nil
	s.mu.Unlock()
	for _, line := range lines {
		s.Log.Error("weir: giving up on what the store is owed", line...)
	}
}

func span(d time.Duration) float64 { return float64(micros.Of(d)) }

func duration(us float64) time.Duration {
	return micros.Duration(int64(min(math.Ceil(max(us, 0)), micros.Max)))
}

func isLeaky(ch *store.Charge) bool { return ch.Limit.Algorithm() == store.AlgLeakyBucket }
func isSlot(ch *store.Charge) bool  { return ch.Limit.Algorithm() == store.AlgConcurrent }

var errClosed = errors.New("the limiter is closed")

// call calls the store. Every charge that got no answer has its Err set, and the
// first is returned.
func (s *shared) call(ctx context.Context, op store.Op, charges []store.Charge) error {
	sent := s.now()
	for i := 0; s.reserver != nil && i < len(charges); i++ {
		if ch := &charges[i]; kindOf(ch.Limit) == sliding {
			ch.Hold = s.holdOf(ch.Limit) // or this call would let others' reserves leave the window early
		}
	}
	var err error
	if s.remote != nil {
		err = s.remote.ApplyWithin(ctx, s.Timeout, op, charges)
	} else {
		bounded, cancel := ticks.WithTimeout(ctx, s.Timeout)
		err = s.store.Apply(bounded, op, charges)
		cancel()
	}
	if err == nil && s.recoverable == nil {
		checkQuotas(op, charges)
	}
	first := err
	for i := range charges {
		switch ch := &charges[i]; {
		case err != nil:
			fail(op, ch, err)
		case ch.Err != nil:
			first = cmp.Or(first, ch.Err)
		case ch.Hold > 0 && kindOf(ch.Limit) == bucket: // which the store keeps for longer than it takes to refill
			ch.ResetAfter = max(min(ch.ResetAfter, refillTime(ch.Limit, ch.Used)), ch.BanLeft)
		}
	}
	if first == nil {
		s.succeeded()
	} else if isOutage(ctx, first) {
		s.failed(first, sent)
	}
	return first
}

// fail keeps the Result of a Settle, which is the store's receipt.
func fail(op store.Op, ch *store.Charge, err error) {
	if op != store.Settle {
		ch.Result = store.Result{}
	}
	ch.Err = err
}

// isOutage reports whether an error speaks against the store.
func isOutage(ctx context.Context, err error) bool {
	return err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrBacklog) && !errors.Is(err, store.ErrLost) && !errors.Is(err, errGrace)
}

// inBackground runs f, which Close waits for.
func (s *shared) inBackground(f func()) {
	s.unfinished.Add(1)
	go func() {
		defer s.unfinished.Add(-1)
		f()
	}()
}

// whenKnown has f called with the outcome of each call that some of the charges
// are in doubt about. It reports whether there is any.
func (s *shared) whenKnown(charges []store.Charge, f func([]store.Charge)) bool {
	var seen []store.Doubt
	for i := range charges {
		if doubt := s.doubtOf(charges[i].Err); doubt != nil && !slices.Contains(seen, doubt) {
			seen = append(seen, doubt)
			s.unfinished.Add(1)
			doubt.Then(func(known []store.Charge) {
				f(known)
				s.unfinished.Add(-1)
			})
		}
	}
	return len(seen) > 0
}

func (s *shared) doubtOf(err error) store.Doubt {
	if err == nil || s.recoverable == nil {
		return nil
	}
	doubt, _ := errors.AsType[store.Doubt](err)
	return doubt
}
