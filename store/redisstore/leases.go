package redisstore

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/store"
)

const minLease = 100 * time.Millisecond

// leases keeps this instance's Concurrent slots alive. A lease's id is its charge's Receipt.
type leases struct {
	store  *Store
	length time.Duration

	mu      sync.Mutex
	held    map[int64]*lease
	running bool // tick is due or under way
}

type lease struct {
	charge  store.Charge
	renewed time.Time
}

func isSlot(ch *store.Charge) bool { return ch.Limit.Algorithm() == store.AlgConcurrent }

// before gives new slots their ids, and stops renewing those that are being released.
func (l *leases) before(op store.Op, charges []store.Charge) {
	for i := range charges {
		switch ch := &charges[i]; {
		case !isSlot(ch):
		case op == store.Take:
			ch.Receipt = 1 + rand.Int64N(1<<53-1)
		case op == store.Settle:
			l.mu.Lock()
			delete(l.held, ch.Receipt)
			l.mu.Unlock()
		}
	}
}

// after begins to renew the slots that a call took.
func (l *leases) after(op store.Op, charges []store.Charge) {
	for i := range charges {
		if ch := &charges[i]; op == store.Take && isSlot(ch) && ch.Taken {
			l.hold(*ch)
		}
	}
}

func (l *leases) hold(ch store.Charge) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.held == nil {
		l.held = map[int64]*lease{}
	}
	l.held[ch.Receipt] = &lease{ch, time.Now()}
	if !l.running {
		l.running = true
		time.AfterFunc(l.period(), l.tick)
	}
}

func (l *leases) period() time.Duration { return min(probeInterval, l.length/6) }

// abandon lets every lease run out, as a crash would.
func (l *leases) abandon() {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.held)
}

func (l *leases) tick() {
	// One tag at a time would let a dead node use up the others' leases.
	var sending sync.WaitGroup
	for _, charges := range l.due() {
		sending.Go(func() {
			for chunk := range slices.Chunk(charges, maxBatchWeight/traits[store.AlgConcurrent].weight) {
				l.renew(chunk)
			}
		})
	}
	sending.Wait()
	if l.store.closed.Load() {
		l.abandon()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.running = len(l.held) > 0; l.running {
		time.AfterFunc(l.period(), l.tick)
	}
}

// due returns the leases to renew, by tag.
func (l *leases) due() map[int][]store.Charge {
	l.mu.Lock()
	defer l.mu.Unlock()
	due, now := map[int][]store.Charge{}, time.Now()
	for _, held := range l.held {
		if now.Sub(held.renewed) >= l.length/3 {
			tag := tagOf(digestOf(&held.charge))
			due[tag] = append(due[tag], held.charge)
		}
	}
	return due
}

func (l *leases) renew(charges []store.Charge) {
	s := l.store
	err := s.apply(request{ctx: context.Background(), timeout: max(time.Duration(s.timeout.Load()), defaultTimeout), op: opRenew}, charges)
	if d, ok := err.(*doubt); ok { //nolint:errorlint // apply wraps none
		d.Then(l.renewed)
	} else if err == nil {
		l.renewed(charges)
	}
}

// renewed follows a renewal. That puts back a lease that Redis has lost, and so
// also one that was released meanwhile.
func (l *leases) renewed(charges []store.Charge) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var released []store.Charge
	for _, ch := range charges {
		switch held := l.held[ch.Receipt]; {
		case ch.Err != nil:
		case held == nil:
			released = append(released, ch)
		default:
			held.renewed = time.Now()
		}
	}
	if released != nil {
		go l.store.giveBack(context.Background(), released)
	}
}
