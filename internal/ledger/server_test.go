package ledger_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/internal/asof"
	"github.com/weir/weir/store"
	"github.com/weir/weir/store/memstore"
)

// A server is a shared store on fake time. It counts in a memory store, and adds
// what [store.Recoverable] promises. Instances reach it through links.
type server struct {
	mu       sync.Mutex
	memory   *memstore.Store
	boots    int
	restored map[counter]int
	largest  int // the most charges in one call
	lastUsed int // by the latest charge's counter
	bucket   heldBucket
	members  sync.Map // *link to store.Member

	// applied, if set, hears of each charge that was carried out.
	applied func(l *link, op store.Op, ch store.Charge)
}

type counter struct {
	rule string
	key  store.Digest
}

func counterOf(ch store.Charge) counter { return counter{ch.Rule, ch.Digest} }

func newServer() *server {
	s := new(server)
	s.restart()
	return s
}

// restart empties the server.
func (s *server) restart() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.memory, s.restored = memstore.New(), map[counter]int{}
	s.boots++
}

func (s *server) apply(op store.Op, charges []store.Charge) {
	if err := s.memory.Apply(context.Background(), op, charges); err != nil {
		panic(err)
	}
}

// look returns what a counter holds, by asking under a limit that it cannot fill.
func (s *server) look(ch store.Charge) (used int, idleIn time.Duration) {
	const room = 1 << 30
	l := ch.Limit
	if l.Window() == 0 {
		return 0, 0
	}
	roomy := store.FixedWindow(room, l.Window())
	switch l.Algorithm() {
	case store.AlgCalendar:
		roomy = l.Resize(func(int) int { return room })
	case store.AlgSlidingWindow:
		roomy = store.SlidingWindow(room, l.Window())
	case store.AlgSlidingLog:
		roomy = store.SlidingLog(10_000, l.Window())
	case store.AlgTokenBucket:
		roomy = store.TokenBucket(l.Count(), l.Window(), room)
	}
	peeks := []store.Charge{{Rule: ch.Rule, Key: string(ch.Digest[:]), Limit: l, Anchor: ch.Anchor}, {Rule: ch.Rule, Key: string(ch.Digest[:]), Limit: roomy}}
	s.apply(store.Peek, peeks[:1])
	if idleIn = peeks[0].ResetAfter; l.Algorithm() == store.AlgLeakyBucket {
		return int(math.Ceil(float64(idleIn) / float64(l.Window()) * float64(l.Count()))), idleIn
	}
	s.apply(store.Peek, peeks[1:])
	return peeks[1].Granted().Capacity() - peeks[1].Remaining, idleIn
}

func (s *server) used(rule, key string, limit store.Limit) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	used, _ := s.look(store.Charge{Rule: rule, Digest: store.DigestOf(key), Limit: limit})
	return used
}

// run carries out one call, and needs the lock.
func (s *server) run(l *link, op store.Op, charges []store.Charge) {
	s.largest = max(s.largest, len(charges))
	if ch := &charges[0]; ch.Hold > 0 && ch.Limit.Algorithm() == store.AlgTokenBucket {
		s.bucket.apply(op, ch)
		s.lastUsed = ch.Used
		return
	}
	for i := range charges {
		ch := &charges[i]
		defer func(l store.Limit) { ch.Limit = l }(ch.Limit)
		ch.Key, ch.Limit = string(ch.Digest[:]), lengthened(*ch)
	}
	if op == store.Take || op == store.Peek || op == store.Credit || op == store.Alert {
		s.apply(op, charges)
	}
	for i := range charges {
		ch := &charges[i]
		switch {
		case op == store.Restore && ch.Ban > 0, op == store.Ban:
			s.apply(store.Ban, charges[i:i+1])
		case op == store.Restore:
			late := []store.Charge{{Rule: ch.Rule, Key: ch.Key, Limit: ch.Limit, Anchor: ch.Anchor, Age: ch.Age}}
			late[0].Final, late[0].PeriodEnd = max(ch.Cost-s.restored[counterOf(*ch)], 0), ch.PeriodEnd
			s.restored[counterOf(*ch)] += late[0].Final
			s.apply(store.Settle, late)
			ch.PeriodEnd, ch.Open = late[0].PeriodEnd, late[0].Open
		case op == store.Settle:
			s.settle(ch)
		}
		if op == store.Take && isEstimate(*ch) && ch.Taken {
			ch.Receipt += int64(s.boots) * perBoot
		}
		used, idleIn := s.look(*ch)
		if ch.Used, s.lastUsed = used, used; op == store.Settle || op == store.Restore {
			ch.ResetAfter = idleIn
		}
		if s.applied != nil {
			s.applied(l, op, *ch)
		}
	}
}

// perBoot makes the receipt of a quota's estimate say in which boot it was taken.
const perBoot = 1 << 52

func isEstimate(ch store.Charge) bool {
	return ch.Provisional && ch.Limit.Algorithm() == store.AlgCalendar
}

// settle charges the whole of a quota's estimate that a restart has lost.
func (s *server) settle(ch *store.Charge) {
	made := []store.Charge{*ch}
	if isEstimate(*ch) {
		made[0].Receipt %= perBoot
		if ch.Receipt/perBoot != int64(s.boots) && time.Now().UnixMicro() < ch.PeriodEnd {
			made[0].Cost, made[0].Receipt = 0, 0
		}
	}
	s.apply(store.Settle, made)
	ch.Result = made[0].Result
}

// A fault is what a link does to the calls that are made while it lasts.
type fault uint8

const (
	sound        fault = iota
	refusing           // they fail at once
	stalled            // they run when it ends
	losesRequest       // they never run, which shows when it ends
	losesReply         // they run at once, which shows when it ends
	slow               // they run, and are answered after the timeout
	faults
)

// A link is one instance's way to a server, and its [store.Recoverable].
type link struct {
	*server
	latency func() time.Duration
	lag     time.Duration // before a Settle begins, as in a process that is short of CPU

	// heard, if set, gets each answer that reaches the instance.
	heard func(op store.Op, ch store.Charge)

	// These need the server's lock.
	fault  fault
	until  time.Time
	boot   int
	lostAt time.Time
	calls  int
}

func (s *server) link() *link {
	return &link{server: s, boot: s.boots, latency: func() time.Duration { return time.Millisecond }}
}

func (l *link) fail(f fault, d time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fault, l.until = f, time.Now().Add(d)
}

func (l *link) present() (fault, time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if left := time.Until(l.until); left > 0 {
		return l.fault, left
	}
	return sound, 0
}

var (
	errRefused = errors.New("connection refused")
	errFenced  = errors.New("the call never ran")
)

type doubt struct {
	done    chan struct{}
	charges []store.Charge
	heard   func()
}

func (*doubt) Error() string { return "no answer in time" }

func (d *doubt) Then(f func([]store.Charge)) {
	go func() {
		<-d.done
		d.heard()
		f(d.charges)
	}()
}

func (l *link) ApplyWithin(ctx context.Context, timeout time.Duration, op store.Op, charges []store.Charge) error {
	if op == store.Settle {
		time.Sleep(l.lag)
	}
	f, left := l.present()
	if f == refusing {
		return errRefused
	}
	d := &doubt{done: make(chan struct{}), charges: slices.Clone(charges)}
	d.heard = func() {
		for _, ch := range d.charges {
			if ch.Err == nil && l.heard != nil && op != store.Take { // a late Take is only undone
				l.heard(op, ch)
			}
		}
	}
	go func() {
		defer close(d.done)
		if err := l.travel(asof.Time(ctx), f, left, timeout, op, d.charges); err != nil {
			for i := range d.charges {
				d.charges[i].Err = err
			}
		}
	}()
	select {
	case <-d.done:
	case <-ctx.Done():
		return d
	case <-time.After(timeout):
		return d
	}
	if err := d.charges[0].Err; err != nil {
		return err
	}
	for i := range charges {
		if charges[i].Result = d.charges[i].Result; l.heard != nil {
			l.heard(op, charges[i])
		}
	}
	return nil
}

// travel takes a call to the server and back.
func (l *link) travel(begun time.Time, f fault, left, timeout time.Duration, op store.Op, charges []store.Charge) error {
	time.Sleep(l.latency())
	if f == stalled || f == losesRequest {
		time.Sleep(left)
	}
	if f == losesRequest {
		return errFenced
	}
	l.mu.Lock()
	l.calls++
	if l.notice(); !begun.After(l.lostAt) {
		l.mu.Unlock()
		time.Sleep(l.latency())
		return store.ErrLost
	}
	l.run(l, op, charges)
	l.mu.Unlock()
	switch f {
	case losesReply:
		time.Sleep(left)
	case slow:
		time.Sleep(2 * timeout)
	}
	time.Sleep(l.latency())
	return nil
}

// notice needs the lock.
func (l *link) notice() {
	if l.boot != l.boots {
		l.boot, l.lostAt = l.boots, time.Now()
	}
}

func (l *link) callCount() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.calls
}

func (l *link) LostAt(store.Digest) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lostAt
}

func (l *link) Healthy() bool {
	f, _ := l.present()
	return f == sound
}

// Join polls, as the Redis store does.
func (l *link) Join(ctx context.Context, m store.Member) {
	l.members.Store(l, m)
	for {
		err := errRefused
		if l.Healthy() {
			l.mu.Lock()
			l.notice()
			l.mu.Unlock()
			err = nil
		}
		m.Synced(0, err)
		select {
		case <-ctx.Done():
			return
		case <-time.After(500 * time.Millisecond):
		}
	}
}

func (l *link) Reset(ctx context.Context, rule, key string) (bool, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	digest := store.DigestOf(key)
	return l.memory.Reset(ctx, rule, string(digest[:]))
}

func (l *link) Apply(context.Context, store.Op, []store.Charge) error { return errors.ErrUnsupported }
func (l *link) Publish(context.Context, store.Record) error           { return errors.ErrUnsupported }
func (l *link) Ping(context.Context) error                            { return errors.ErrUnsupported }
