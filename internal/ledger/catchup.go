package ledger

import (
	"context"
	"errors"
	"fmt"

	"github.com/weir/weir/store"
)

var (
	errOwed    = errors.New("the store is failing, and has yet to be told of earlier requests")
	errUnasked = errors.New("no time was left to ask the store")
)

// catchUp pays what the store is owed for the open charges' counters and bans, so
// that it does not hand out what this instance knows to be used. A charge for
// which that fails gets the error.
func (s *shared) catchUp(ctx context.Context, op store.Op, r *Request, open func(i int) bool) {
	start := s.now()
	for i := range r.Charges {
		if !open(i) {
			continue
		}
		err := s.payFor(ctx, &r.Charges[i])
		if err == nil {
			continue
		}
		fail(op, &r.Charges[i], err)
		if s.now()-start >= span(s.Timeout)/2 { // the request has had its wait
			r.failWhere(op, open, fmt.Errorf("%w: %w", errUnasked, err))
		}
	}
}

// dueOf returns the charge's counter e, or else its ban, if that is due.
func (s *shared) dueOf(ch *store.Charge, e *entry) *entry {
	if !s.isDue(e) && ch.Ban > 0 {
		e = s.book.find(banOf(ch))
	}
	if s.isDue(e) {
		return e
	}
	return nil
}

// payFor returns once the store is level with this instance on a charge's counter.
// Each of a counter and a ban may need a Restore and then a payment.
func (s *shared) payFor(ctx context.Context, ch *store.Charge) error {
	for range 4 * maxTries {
		p, err := s.paymentFor(ch)
		if p == nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-p.done:
		}
		if s.doubtOf(p.err) != nil {
			return errOwed // the doubt is the payment's, and not the charge's
		}
		if p.err != nil && !errors.Is(p.err, store.ErrLost) {
			return p.err
		}
	}
	return nil // requests that are still served alone keep adding to it
}

// paymentFor returns the payment to wait for, which it may start, or nil.
func (s *shared) paymentFor(ch *store.Charge) (*payment, error) {
	now := s.lock()
	defer s.unlock()
	s.noteLoss(ch.Digest)
	for {
		e := s.dueOf(ch, s.book.find(counterOf(ch)))
		switch {
		case e == nil:
			return nil, nil
		case s.paying[e] != nil:
			return s.paying[e], nil
		case s.doubted[e] > 0, s.book.pageOf(e.key).hasFailed && s.recoverable != nil && !s.remote.Healthy():
			s.payAfter(payInterval)
			return nil, errOwed // the payer finds out when the store is back
		}
		p := newPayment(s.opFor(e), s.book.pageOf(e.key), now)
		if s.claim(p, e, now); len(p.charges) > 0 {
			go s.send(p) // it must go on if the caller leaves
			return p, nil
		}
	}
}
