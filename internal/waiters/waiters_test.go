package waiters

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/store"
	"github.com/weir/weir/store/memstore"
)

func newLines(s store.Store) *Lines {
	return &Lines{Ledger: ledger.New(s, ledger.Config{Log: slog.New(slog.DiscardHandler), Record: func(store.Record) {}})}
}

// wait is the loop of package core. It returns the request that passed, or nil.
func wait(ctx context.Context, ls *Lines, charges []store.Charge) *ledger.Request {
	var w Waiter
	ls.Arrive(&w)
	defer w.Leave()
	r := new(ledger.Request)
	gather := func() error {
		r.Clear()
		for _, ch := range charges {
			*r.Add(ledger.Terms{}) = ch
		}
		return nil
	}
	for {
		if _ = gather(); !w.Yield(r) && !errors.Is(w.Take(ctx, r), ErrClaimed) {
			by := -1
			for i, ch := range r.Charges {
				if refuses(ch) && (by < 0 || ch.RetryAfter > r.Charges[by].RetryAfter) {
					by = i
				}
			}
			if by < 0 {
				return r
			}
			if !w.Refused(ctx, r, by) {
				return nil
			}
		}
		if w.Late(ctx, r, gather) || w.Await(ctx) != nil {
			return nil
		}
	}
}

// Callers on two instances need random counters, and some give up.
func TestEverybodyWhoStaysIsServedAndNothingIsLeftBehind(t *testing.T) {
	limits := map[string]store.Limit{
		"slots": store.Concurrent(2), "bucket": store.TokenBucket(20, time.Second, 3),
		"window": store.SlidingWindow(5, time.Second), "queue": store.LeakyBucket(10, time.Second, 1000),
	}
	maxWaits := map[string]time.Duration{"queue": time.Hour}
	for seed := range uint64(30) {
		synctest.Test(t, func(t *testing.T) {
			rnd, memory := rand.New(rand.NewPCG(seed, 0)), memstore.New()
			instances := []*Lines{newLines(memory), newLines(memory)}
			var callers sync.WaitGroup
			var running atomic.Int32
			for range 100 {
				time.Sleep(time.Duration(rnd.IntN(50)) * time.Millisecond)
				var charges []store.Charge
				var counters []Counter
				for _, rule := range []string{"slots", "bucket", "window", "queue"} {
					if rule == "slots" || rnd.IntN(2) == 0 {
						charges = append(charges, store.Charge{Rule: rule, Limit: limits[rule], Cost: 1 + rnd.IntN(3), MaxWait: maxWaits[rule]})
						counters = append(counters, Counter{Rule: rule})
					}
				}
				ls, stays, patience := instances[rnd.IntN(2)], rnd.IntN(3) > 0, time.Duration(rnd.IntN(3000))*time.Millisecond
				callers.Go(func() {
					ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
					defer cancel()
					if !stays {
						time.AfterFunc(patience, cancel)
					}
					r := wait(ctx, ls, charges)
					if r == nil {
						if stays {
							t.Errorf("seed %d: a caller was not served in ten minutes", seed)
						}
						return
					}
					if running.Add(1) > 2 {
						t.Errorf("seed %d: too many hold a slot", seed)
					}
					_, _ = ls.AwaitTurn(ctx, r, func() []Counter { return counters })
					time.Sleep(30 * time.Millisecond)
					running.Add(-1)
					ls.Ledger.Refund(ctx, r, func(ch *store.Charge) bool { return ch.Rule == "slots" })
					ls.Settled(r.Charges[:1], counters)
				})
			}
			callers.Wait()
			time.Sleep(2 * time.Second)
			for _, ls := range instances {
				ls.mu.Lock()
				if len(ls.lines)+len(ls.queues) > 0 || ls.open.Load() != 0 || ls.present.Load() != 0 {
					t.Errorf("seed %d: %d lines and %d queues are left", seed, len(ls.lines), len(ls.queues))
				}
				ls.mu.Unlock()
			}
		})
	}
}
