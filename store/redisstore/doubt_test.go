package redisstore_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/store"
	"github.com/weir/weir/store/redisstore"
)

// outcomeOf waits for what came of the one charge that err is a Doubt about.
func outcomeOf(t *testing.T, err error) store.Charge {
	t.Helper()
	doubt, ok := errors.AsType[store.Doubt](err)
	if !ok {
		t.Fatalf("%v, want a Doubt", err)
	}
	known := make(chan []store.Charge, 1)
	doubt.Then(func(charges []store.Charge) { known <- charges })
	select {
	case charges := <-known:
		return charges[0]
	case <-time.After(patience):
		t.Fatal("the doubt was not resolved")
		return store.Charge{}
	}
}

func TestACallInAStallCountsAsItsDoubtSays(t *testing.T) {
	onEachTopology(t, func(t *testing.T, start topology) {
		servers, connect := start(t)
		s := redisstore.New(connect(redis.UniversalOptions{}), "shop")
		ch := charge("api", "ann", 100)
		want := 0
		for _, op := range []store.Op{store.Take, store.Settle} {
			charges := []store.Charge{ch}
			within(t, patience, "a charge is taken", func() bool { return s.ApplyWithin(t.Context(), patience, store.Take, charges) == nil })
			want++
			for _, server := range servers {
				server.Freeze()
				probe := closeAtEnd(t, redis.NewClient(&redis.Options{Addr: server.Addr, ReadTimeout: 50 * time.Millisecond, MaxRetries: -1}))
				within(t, patience, "the signal has arrived", func() bool { return probe.Ping(t.Context()).Err() != nil })
			}
			charges[0].Final = 2
			err := s.ApplyWithin(t.Context(), usualTimeout, op, charges)
			for _, server := range servers {
				server.Thaw()
			}
			if outcomeOf(t, err).Err == nil {
				want++
			}
			if n := used(t, redisstore.New(connect(redis.UniversalOptions{}), "shop"), ch); n != want {
				t.Errorf("op %d: %d are counted, want %d", op, n, want)
			}
		}
	})
}

func TestACallThatArrivesAfterItsFenceDoesNotRun(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	var tp tap
	// OnConnect keeps the caller from making the call itself, and so from sending it again.
	client := closeAtEnd(t, redis.NewClient(&redis.Options{
		Addr: server.Addr, Dialer: tp.dial, ReadTimeout: time.Minute, OnConnect: func(context.Context, *redis.Conn) error { return nil },
	}))
	s, ch := redisstore.New(client, "shop"), charge("api", "ann", 100)
	takes(t, s, patience, ch)
	tp.swallow.Store(true)
	if outcome := outcomeOf(t, s.ApplyWithin(t.Context(), usualTimeout, store.Take, []store.Charge{ch})); outcome.Err == nil || outcome.Taken {
		t.Errorf("%+v, want it called off", outcome.Result)
	}
	late := *tp.last.Load()
	for want := 1; want <= 2; want++ { // before and after its slot is used again
		conn, err := tp.dial(t.Context(), "tcp", server.Addr)
		must(t, err)
		_, err = conn.Write(late)
		must(t, err)
		_, err = conn.Read(make([]byte, 100))
		must(t, errors.Join(err, conn.Close()))
		if n := used(t, redisstore.New(server.Client(), "shop"), ch); n != want {
			t.Errorf("%d are counted, want %d", n, want)
		}
		within(t, patience, "the next charge", func() bool { return s.ApplyWithin(t.Context(), patience, store.Take, []store.Charge{ch}) == nil })
	}
}

// leaveInFlight cancels apply once its call is being written.
func leaveInFlight(t *testing.T, tp *tap, apply func(context.Context) error) error {
	ctx, cancel := context.WithCancel(t.Context())
	tp.gate.Lock()
	defer tp.gate.Unlock()
	before := tp.writes.Load()
	go func() {
		for tp.writes.Load() == before && ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
		cancel()
	}()
	return apply(ctx)
}

func TestACallerThatLeavesInFlight(t *testing.T) {
	t.Parallel()
	var tp tap
	s := redisstore.New(foreignClient{closeAtEnd(t, redis.NewClient(&redis.Options{Addr: redistest.Start(t).Addr, Dialer: tp.dial}))}, "shop")
	slot := store.Charge{Rule: "api", Key: "ann", Limit: store.Concurrent(2), Cost: 1}
	must(t, s.Ping(t.Context()))

	err := leaveInFlight(t, &tp, func(ctx context.Context) error { return s.ApplyWithin(ctx, patience, store.Take, []store.Charge{slot}) })
	if outcome := outcomeOf(t, err); !errors.Is(err, context.Canceled) || !outcome.Taken || used(t, s, slot) != 1 {
		t.Errorf("%v, and then %+v; want the slot taken", err, outcome.Result)
	}

	before := tp.writes.Load()
	err = leaveInFlight(t, &tp, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		return s.Apply(ctx, store.Take, []store.Charge{slot})
	})
	within(t, patience, "Apply releases the slot", func() bool { return tp.writes.Load() >= before+2 })
	within(t, recoveryTime, "the release arrives", func() bool { return used(t, s, slot) == 1 })
	if !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestDoubtsEndWithTheClient(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	client := server.Client()
	s, ch := redisstore.New(client, "shop"), charge("api", "ann", 100)
	takes(t, s, patience, ch)
	server.Freeze()
	err := s.ApplyWithin(t.Context(), usualTimeout, store.Take, []store.Charge{ch})
	server.Kill()
	must(t, client.Close())
	if outcome := outcomeOf(t, err); !errors.Is(outcome.Err, redis.ErrClosed) {
		t.Errorf("%+v", outcome.Result)
	}
}

func TestSessionsGrowWithFlightsAndEndWithTheLastMember(t *testing.T) {
	t.Parallel()
	client := redistest.Start(t).Client()
	s := redisstore.New(client, "shop")
	leave := join(t, s, store.Member{})
	together(200, func(key string) {
		for range 20 {
			takes(t, s, patience, charge("api", key, 100))
		}
	})
	if keys := keysLike(t, client, "*:@[A-Z2-7]*"); len(keys) < 2 || len(keys) > 1+flightLimit {
		t.Errorf("Redis holds %q", keys)
	}
	leave()
	if keys := keysLike(t, client, "*:@[A-Z2-7]*"); len(keys) > 0 {
		t.Errorf("after the member left, Redis holds %q", keys)
	}
	takes(t, s, patience, charge("api", "ann", 100))
}
