package redisstore_test

import (
	"errors"
	"testing"
	"time"

	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/store"
)

func (s *subject) estimate(cost int) store.Charge {
	defer s.advance(time.Second)
	return s.apply(store.Take, store.Charge{Cost: cost, Provisional: true})
}

func (s *subject) settle(ch store.Charge, final int) store.Charge {
	defer s.advance(time.Second)
	ch.Final = final
	return s.apply(store.Settle, ch)
}

// refill restores what an answer that came so long ago says is settled.
func (s *subject) refill(heard store.Charge, ago time.Duration) {
	defer s.advance(time.Second)
	s.apply(store.Restore, store.Charge{Cost: heard.Used - heard.Open, Known: ago, Result: heard.Result})
}

func TestAQuotasEstimatesThroughALoss(t *testing.T) {
	t.Parallel()
	client := redistest.Start(t).Client()
	for name, check := range map[string]func(*subject){
		"one that is lost is charged in full": func(s *subject) {
			first, second := s.estimate(800), s.estimate(100)
			must(s.T, client.FlushAll(s.Context()).Err())
			s.lose()
			s.refill(second, time.Minute)
			s.settle(first, 10)
			s.settle(second, 150)
			s.holds(160, "after both are settled")
		},
		"a snapshot's are dropped": func(s *subject) {
			s.take(5)
			settled, open := s.estimate(500), s.estimate(100)
			rollBack := snapshot(s.T, client)
			earlier := s.settle(settled, 10)
			unsaved := s.estimate(100)
			later := s.take(20)
			rollBack()
			s.lose()
			s.advance(time.Second)
			s.refill(earlier, 3*time.Second)
			s.holds(15, "after the first refill")
			fresh := s.estimate(100)
			s.settle(open, 1)
			s.refill(later, 4*time.Second)
			s.holds(136, "after the second")
			s.settle(unsaved, 2)
			s.settle(fresh, 3)
			s.holds(41, "in the end")
		},
		"one from before a Reset is not charged again": func(s *subject) {
			before := s.estimate(100)
			s.reset(true)
			s.settle(before, 10)
			s.holds(0, "after a Reset")
		},
	} {
		t.Run(name, func(t *testing.T) { check(newSubject(t, client, store.Monthly(1000))) })
	}
}

// lose has the store find that data is lost.
func (s *subject) lose() {
	s.Helper()
	peek := []store.Charge{{Rule: "api", Key: "ann", Limit: s.limit}}
	if err := s.store.ApplyWithin(s.Context(), patience, store.Peek, peek); !errors.Is(err, store.ErrLost) {
		s.Fatalf("got %v, want a loss", err)
	}
}
