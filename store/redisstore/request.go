package redisstore

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/weir/weir/store"
)

// A request is what the steps of one Apply or ApplyWithin have in common.
type request struct {
	ctx     context.Context
	timeout time.Duration // for each step
	op      store.Op
	begun   time.Time // zero if a loss of data does not matter to the caller
	early   bool      // a later step may yet refuse
	plain   bool      // the caller knows nothing of store.Recoverable
}

// A journey is what a call needs on its way to Redis and back.
type journey struct {
	begun    time.Time
	sharded  bool        // what the store was when the call was made
	answered atomic.Bool // it has its reply or its error
}

// errSharded says that a call was made for one server that has turned out to be
// sharded. It did not run.
var errSharded = errors.New("redisstore: the server is sharded")

func digestOf(ch *store.Charge) store.Digest {
	if ch.Digest != (store.Digest{}) {
		return ch.Digest
	}
	return store.DigestOf(ch.Key)
}

func (s *Store) apply(r request, charges []store.Charge) error {
	if err := r.ctx.Err(); err != nil || len(charges) == 0 {
		return err
	}
	if err := checkCharges(r.op, charges); err != nil {
		return err
	}
	var buf [4]store.Digest
	digests, oneTag := buf[:0], true
	for i := range charges {
		if i > 0 && charges[i].Key == charges[i-1].Key && charges[i].Digest == charges[i-1].Digest {
			digests = append(digests, digests[i-1])
		} else {
			digests = append(digests, digestOf(&charges[i]))
		}
		oneTag = oneTag && tagOf(digests[i]) == tagOf(digests[0])
	}
	if sharded := s.sharded.Load(); oneTag || !sharded {
		if err := s.step(r, sharded, charges, digests); !errors.Is(err, errSharded) {
			return err
		}
		return s.apply(r, charges)
	}
	s.applyAcrossTags(r, charges, digests)
	return nil
}

// step applies charges that one script can reach.
func (s *Store) step(r request, sharded bool, charges []store.Charge, digests []store.Digest) error {
	confirming := s.confirming[tagOf(digests[0])].Load()
	if confirming != nil && confirming.Err() != nil {
		s.confirming[tagOf(digests[0])].CompareAndSwap(confirming, nil)
		confirming = nil
	}
	for datings := 1; ; {
		s.leases.before(r.op, charges)
		c := s.newCall(r.op, r.early, charges, digests)
		c.begun, c.sharded = r.begun, sharded
		b, err := s.routes.of(c.tag).do(r.ctx, r.timeout, c)
		switch {
		case b != nil && r.op != store.Peek:
			return newDoubt(err, b, c, charges)
		case err == nil:
			err = c.results(charges)
		}
		switch {
		case errors.Is(err, store.ErrLost) && r.begun.IsZero():
		case errors.Is(err, errDates) && datings < maxDatings:
			s.learnTime(c)
			datings++
		case err != nil:
			return err
		case confirming != nil && decides(r.op) && refusalOf(charges) == store.Unsettled:
			// This call may have overtaken the one that settles the cost.
			if err := confirming.await(r.ctx); err != nil {
				return err
			}
			confirming = nil
		default:
			s.leases.after(r.op, charges)
			return nil
		}
	}
}

// refusalOf returns Fits if no charge refuses, Unsettled if that is the only
// reason, and otherwise another verdict.
func refusalOf(charges []store.Charge) (verdict store.Verdict) {
	for i := range charges {
		if ch := &charges[i]; ch.Verdict != store.Fits && !ch.DryRun && (verdict == store.Fits || verdict == store.Unsettled) {
			verdict = ch.Verdict
		}
	}
	return verdict
}
