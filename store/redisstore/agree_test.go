package redisstore_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/store"
)

var trafficSeeds = flag.Uint64("seeds", 40, "how many runs of random traffic TestStoresAgree makes")

const callsPerSeed = 300

// The memory store answers random traffic on a fake clock. Redis then gets the
// same calls at the same times, singly and in batches, and must answer alike. So
// must the model.
func TestStoresAgree(t *testing.T) {
	client := redistest.Start(t).Client()
	for seed := range *trafficSeeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			events := recordTraffic(t, seed, callsPerSeed)
			checkWindows(t, events)
			checkModel(t, events)
			checkRedis(t, events, client, false)
			checkRedis(t, events, client, true)
		})
	}
}

func checkRedis(t *testing.T, events []event, client redis.UniversalClient, batched bool) {
	s, advance := onFakeClock(client)
	replayed := slices.Clone(events)
	var now int64
	for first, end := 0, 1; first < len(events); first, end = end, end+1 {
		for batched && end < len(events) && canJoin(events, first, end) {
			end++
		}
		var ops []store.Op
		var decisions [][]store.Charge
		for i := first; i < end; i++ {
			ops, decisions = append(ops, events[i].op), append(decisions, unanswered(replayed, i))
		}
		advance(time.Duration(events[first].at-now) * time.Microsecond)
		now = events[first].at
		var err error
		if end > first+1 {
			err = s.ApplyTogether(t.Context(), ops, decisions)
		} else {
			err = replayed[first].call(t.Context(), s)
		}
		for i := first; i < end; i++ {
			if err != nil || events[i].found != replayed[i].found {
				t.Fatalf("#%d in memory: %v\nin Redis: %v, %v", i, events[i], replayed[i], err)
			}
			for j, c := range replayed[i].charges {
				if room := c.Limit.Capacity() - c.Used; events[i].op == store.Take && c.Limit.Count() > 0 &&
					c.BanLeft == 0 && c.Limit.Algorithm() != store.AlgLeakyBucket && max(room, 0) != c.Remaining {
					t.Fatalf("#%d: %v has %d used and %d remaining", i, c.Limit, c.Used, c.Remaining)
				}
				if events[i].op == store.Settle && !events[i].late {
					c.ResetAfter = events[i].charges[j].ResetAfter // which only Redis brings up to date
				}
				if answerOf(c) != answerOf(events[i].charges[j]) {
					t.Fatalf("charge %d, in a batch from #%d: Redis answers\n\t%+v, after\n%s", j, first, answerOf(c), history(events, i, c))
				}
			}
		}
	}
}

// canJoin reports whether an event may follow those from first on in one batch.
// An identical call would be merged, and so go out of turn.
func canJoin(events []event, first, next int) bool {
	e := events[next]
	return e.reset == nil && (e.op != store.Settle || e.taken < first) && !slices.ContainsFunc(events[first:next], func(o event) bool {
		return o.at != e.at || o.reset != nil || o.op == e.op && slices.EqualFunc(o.charges, e.charges, func(a, b store.Charge) bool {
			return counterOf(a) == counterOf(b) && a.Cost == b.Cost
		})
	})
}

// unanswered gives event i charges of its own, as a caller would send them.
func unanswered(replayed []event, i int) []store.Charge {
	e := &replayed[i]
	e.charges = slices.Clone(e.charges)
	for j, c := range e.charges {
		e.charges[j].Result = store.Result{}
		if e.op == store.Settle && !e.late { // with Redis's own Receipt
			taken := replayed[e.taken].charges
			e.charges[j].Result = taken[slices.IndexFunc(taken, func(o store.Charge) bool { return counterOf(o) == counterOf(c) })].Result
		}
	}
	return e.charges
}

// checkWindows adds up, at each request that a sliding limit admits, the cost
// that it has admitted in the window until then and not refunded.
func checkWindows(t *testing.T, events []event) {
	admitted := map[counterID][]naiveRequest{}
	for i, e := range events {
		for id := range admitted {
			if e.reset != nil && id.clientID == *e.reset {
				delete(admitted, id)
			}
		}
		for _, c := range e.charges {
			id := counterOf(c)
			if !c.Taken || !slides(c.Limit) {
				continue
			}
			if e.op == store.Take {
				admitted[id] = append(admitted[id], naiveRequest{id: i, at: e.at, cost: c.Cost})
			}
			sum := 0
			for j, r := range admitted[id] {
				if e.op == store.Settle && r.id == e.taken {
					admitted[id][j].cost = min(r.cost, c.Final)
				} else if r.at > e.at-id.window.Microseconds() {
					sum += r.cost
				}
			}
			if e.op == store.Take && sum > c.Limit.Count() {
				t.Fatalf("%v admitted %d in one window:\n%s", c.Limit, sum, history(events, i, c))
			}
		}
	}
}
