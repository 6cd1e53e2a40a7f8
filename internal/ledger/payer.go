package ledger

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/store"
)

const (
	payInterval = 100 * time.Millisecond

	// A round's charges are in flight together. More would keep requests waiting
	// behind them, and fewer would crawl on a long link.
	roundCharges   = 2048
	paymentCharges = 64 // one script of well under 10 ms

	// probeCharges is the size of a round while the store is failing.
	probeCharges = 16

	// Close keeps paying for as long as that gets anywhere, within closeLimit.
	closePatience = time.Second
	closeLimit    = 30 * time.Second
)

// A payer pays, in the background, what no request has needed paid first. It runs
// only while something is owed.
type payer struct {
	paying      map[*entry]*payment
	doubted     map[*entry]int   // how many calls in doubt it must wait for
	settlements [][]store.Charge // each of one request
	unfinished  atomic.Int64     // calls whose outcome is yet to be acted on

	timer    *time.Timer // nil unless a round is due or under way
	stopped  bool
	nextPage int
	failing  bool // the last round got no answer
}

// payAfter makes sure of a round. It needs the lock.
func (s *shared) payAfter(d time.Duration) {
	if s.timer != nil || s.closed.Load() {
		return
	}
	s.timer = time.AfterFunc(d, func() {
		for again := true; again && !s.closed.Load(); {
			again = s.payRound()
		}
		s.lock()
		defer s.unlock()
		if s.timer = nil; s.hasWork() {
			s.payAfter(payInterval)
		}
	})
}

func (s *shared) hasWork() bool {
	work := s.book.owing > 0 || len(s.settlements) > 0
	for i := 0; i < len(s.book.pages) && !work; i++ {
		work = s.book.pages[i].refilling
	}
	return work
}

// payRound reports whether another round is worth making at once.
func (s *shared) payRound() (again bool) {
	s.lock()
	budget, each := roundCharges, paymentCharges
	if s.failing {
		budget, each = probeCharges, 1
	}
	if s.failing && s.recoverable == nil {
		budget = 1
	}
	n := min(len(s.settlements), (budget+1)/2)
	settlements := slices.Clone(s.settlements[:n])
	s.settlements = slices.Delete(s.settlements, 0, n)
	s.unlock()

	var sending sync.WaitGroup
	var answered atomic.Bool
	send := func(call func() bool) { sending.Go(func() { answered.CompareAndSwap(false, call()) }) }
	for _, charges := range settlements {
		send(func() bool {
			if err := s.probe(context.Background(), charges[0]); err != nil {
				s.lock()
				defer s.unlock()
				s.queue(charges)
				return false
			}
			return s.settleInStore(context.Background(), charges)
		})
	}
	sent := n
	for i := 0; i < len(s.book.pages) && (sent < budget || sent == n); i++ {
		now := s.lock()
		s.nextPage = (s.nextPage + 1) % len(s.book.pages)
		s.noteLoss(store.Digest{byte(s.nextPage)})
		payments := s.claimPage(&s.book.pages[s.nextPage], each, now)
		s.unlock()
		for _, p := range payments {
			sent += len(p.charges)
			send(func() bool { return s.send(p) })
		}
	}
	sending.Wait()

	s.lock()
	defer s.unlock()
	s.failing = sent > 0 && !answered.Load()
	return answered.Load() && sent > probeCharges/2 || answered.Load() && each == 1
}

// claimPage goes on round a page until it has about so many charges, and returns
// a payment for each op.
func (s *shared) claimPage(p *page, most int, now float64) (payments []*payment) {
	var due []*entry
	size, seen := 0, 0
	for ; seen < len(p.chains) && size < most && (p.owing > len(due) || p.refilling); seen++ {
		p.cursor = (p.cursor + 1) % len(p.chains)
		for e := p.chains[p.cursor]; e != nil; e = e.next {
			if s.isDue(e) && !s.inFlight(e) {
				due, size = append(due, e), size+max(len(e.marks()), 1)
			}
		}
	}
	if seen == len(p.chains) {
		p.refilling = false // until one of these fails
	}
	// A store takes the charges of one rule side by side.
	slices.SortFunc(due, func(a, b *entry) int { return cmp.Compare(a.terms.Value().rule, b.terms.Value().rule) })
	for _, e := range due {
		op := s.opFor(e)
		i := slices.IndexFunc(payments, func(p *payment) bool { return p.op == op })
		if i < 0 {
			i, payments = len(payments), append(payments, newPayment(op, p, now))
		}
		s.claim(payments[i], e, now)
	}
	return slices.DeleteFunc(payments, func(p *payment) bool { return len(p.charges) == 0 })
}

// close pays what it can, and gives up the rest.
func (s *shared) close() {
	start, least := time.Now(), math.MaxInt
	for heard := start; time.Since(heard) < closePatience && time.Since(start) < closeLimit; {
		s.lock()
		if s.timer != nil {
			s.timer.Stop()
		}
		owed := s.book.owing + len(s.settlements) + len(s.paying) + int(s.unfinished.Load())
		s.unlock()
		if owed == 0 {
			break
		}
		if s.payRound() || owed < least {
			heard, least = time.Now(), min(owed, least)
		} else {
			time.Sleep(payInterval / 10)
		}
	}
	now := s.lock()
	defer s.unlock()
	s.stopped = true
	s.giveUpAll(now)
}
