package redisstore_test

import (
	"testing"
	"time"

	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/store"
	"github.com/weir/weir/store/redisstore"
)

func TestStepsOfAPolicy(t *testing.T) {
	t.Parallel()
	client := redistest.StartCluster(t, 1, 0).Client()
	user, all := charge("api", "ann", 2), charge("all", "", 1)
	user.Ban, user.StartsBan = time.Hour, true
	take := func(t *testing.T, s *redisstore.Store, charges ...store.Charge) []store.Charge {
		must(t, s.ApplyWithin(t.Context(), patience, store.Take, charges))
		return charges
	}

	t.Run("cost that may come back bans nobody", func(t *testing.T) {
		s := redisstore.New(client, t.Name())
		take(t, s, all)
		var owed []store.Charge
		for range 2 {
			got := take(t, s, user, all)
			if !got[0].Taken || !got[0].Provisional || got[1].Verdict != store.Exceeded {
				t.Fatalf("%+v", got)
			}
			owed = append(owed, got[0])
		}
		if got := take(t, s, user, all); got[0].Verdict != store.Unsettled || got[1].RetryAfter < time.Hour/2 {
			t.Errorf("%+v, want the first unsettled and the global limit's wait", got)
		}
		must(t, s.ApplyWithin(t.Context(), patience, store.Settle, owed))
		if n := used(t, s, user); n != 0 {
			t.Errorf("%d are left after the refund", n)
		}
	})
	t.Run("admitted cost is spent for the next Take", func(t *testing.T) {
		s, all := redisstore.New(client, t.Name()), charge("all", "", 100)
		for range 2 {
			if got := take(t, s, user, all); !got[0].Taken || got[0].Provisional {
				t.Fatalf("%+v", got)
			}
		}
		if got := take(t, s, user, all); got[0].Verdict != store.Banned {
			t.Errorf("%+v, want a ban", got[0].Result)
		}
	})
	t.Run("Apply gives back by itself", func(t *testing.T) {
		s := redisstore.New(client, t.Name())
		take(t, s, all)
		got := []store.Charge{user, all}
		must(t, s.Apply(patient(t), store.Take, got))
		if got[0].Taken || got[0].Provisional || used(t, s, user) != 0 {
			t.Errorf("%+v; %d are counted", got[0], used(t, s, user))
		}
	})
}
