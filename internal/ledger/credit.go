package ledger

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/store"
)

const (
	// creditMemory is how long a credit's id is remembered.
	creditMemory = 90 * 24 * time.Hour

	// refillPatience is how long after a loss of data the other instances may take
	// to find it, and to write back the ids that they know.
	refillPatience = 2e6
)

// Credit adds to the running period of a charge's quota, once for each id that is
// not empty. After an error, a credit without an id is taken back if the store turns
// out to have made it.
func (l *Ledger) Credit(ctx context.Context, quota *store.Charge, amount int, id string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	defer l.config.Wake()
	ch := aboutQuota(quota)
	ch.Final = amount
	charges := []store.Charge{ch}
	if id != "" {
		charges = []store.Charge{idOf(&ch, id), ch}
	}
	s := l.shared
	if s == nil {
		return l.memory.Apply(ctx, store.Credit, charges)
	}
	if s.closed.Load() {
		return errClosed
	}
	err := s.amend(ctx, store.Credit, charges, func(known []store.Charge) {
		if made := known[0]; id == "" && made.Err == nil && made.Taken {
			made.Final = -amount
			s.takeBack(made)
		}
	})
	if cause := s.health.lastError(); errors.Is(err, errOwed) && cause != nil {
		return fmt.Errorf("%w: %w", err, cause)
	}
	return err
}

// awaitRefill returns once the latest loss of data on a key's server is refillPatience old.
func (s *shared) awaitRefill(ctx context.Context, key store.Digest) error {
	now := s.lock()
	s.noteLoss(key)
	lostAt := s.book.pageOf(key).lostAt
	s.unlock()
	if lostAt > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(duration(lostAt + refillPatience - now)):
		}
	}
	return ctx.Err()
}

// aboutQuota returns a charge that names the same quota, and asks nothing of it.
func aboutQuota(ch *store.Charge) store.Charge {
	return store.Charge{Rule: ch.Rule, Key: ch.Key, Digest: store.DigestOf(ch.Key), Limit: ch.Limit, Anchor: ch.Anchor, Shared: ch.Shared}
}

// idOf returns the charge that stands for a credit's id: a ban on a key that is made
// from both digests, and lies on the quota's server. It is restored like any ban.
func idOf(quota *store.Charge, id string) store.Charge {
	digest := store.DigestOf("credit " + string(quota.Digest[:]) + id)
	digest[0] = quota.Digest[0]
	return store.Charge{Rule: quota.Rule, Key: "credit " + hex.EncodeToString(digest[:]), Digest: digest, Limit: store.Unlimited(), Ban: creditMemory}
}

// takeBack keeps trying a negative credit until the store has made it.
func (s *shared) takeBack(ch store.Charge) {
	for ; ; time.Sleep(payInterval) {
		err := s.amend(context.Background(), store.Credit, []store.Charge{ch}, func(known []store.Charge) {
			if known[0].Err != nil {
				s.takeBack(ch)
			}
		})
		if err == nil || s.doubtOf(err) != nil {
			return
		}
		if s.closed.Load() {
			s.Log.Error("weir: a credit that returned an error was made, and cannot be taken back",
				"rule", ch.Rule, "key", keytext.Shorten(ch.Key), "amount", -ch.Final, "fix", "give each credit an ID")
			return
		}
	}
}

// amend makes a Credit or an Alert, once the store is level with this instance on its
// counters. If the error is a doubt, late gets the outcome, on a goroutine of its own.
func (s *shared) amend(ctx context.Context, op store.Op, charges []store.Charge, late func([]store.Charge)) error {
	for try := 1; ; try++ {
		for i := range charges {
			if err := s.payFor(ctx, &charges[i]); err != nil {
				return err
			}
		}
		if hasID := len(charges) > 1; hasID {
			if err := s.awaitRefill(ctx, charges[0].Digest); err != nil {
				return err
			}
		}
		sent, asked := s.now(), slices.Clone(charges)
		err := s.call(ctx, op, asked)
		s.learnAmended(ctx, op, asked, sent)
		s.whenKnown(asked, func(known []store.Charge) {
			s.inBackground(func() {
				s.learnAmended(ctx, op, known, sent)
				late(known)
			})
		})
		if !errors.Is(err, store.ErrLost) || try == maxTries {
			copy(charges, asked)
			return err
		}
	}
}

func (s *shared) learnAmended(ctx context.Context, op store.Op, charges []store.Charge, sent float64) {
	now := s.lock()
	defer s.unlock()
	for i := range charges {
		ch := &charges[i]
		s.noteOutcome(ctx, ch, now)
		if s.noteLoss(ch.Digest); ch.Err != nil {
			continue
		}
		if !isQuota(ch.Limit) {
			s.learnBan(ch, sent, now)
		} else if e := s.book.open(counterOf(ch), ch.Shared, now); !s.isLost(e) {
			s.book.edit(e, now, func() {
				if s.learnPeriod(e, op, ch, sent, now); op == store.Credit {
					e.forgetRefusal()
				}
			})
			s.learned(e, sent, now)
		}
	}
	s.makeRoom(now)
}
