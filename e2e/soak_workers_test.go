package e2e

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/weir/weir/core"
)

// These callers use the lasting rules, and keep the books. Each runs until ctx ends.

const soakPace = 20 * time.Millisecond

// visit asks one rule, one request at a time, and holds the instance to its share:
// a k-th of what Redis last said was left. A greedy caller does not pause while it draws on that.
func (in *soakInstance) visit(ctx context.Context, rule string, greedy bool) {
	f, b, p := in.fleet, in.fleet.books.Load(), in.lasting[rule]
	left, alone, k := soakLasting[rule].Count(), 0, soakInstances
	for drawing := false; drawing && ctx.Err() == nil || soakPause(ctx, soakPace); {
		from := f.tally.now()
		d, err := p.Allow(f.t.Context(), b.key(rule))
		if err != nil {
			f.t.Errorf("%s: rule %q: %v", in.name, rule, err)
		}
		b.enter(rule, soakAdmission{degraded: d.Degraded, from: from, to: f.tally.now()}, d.Allowed, 1, 1)
		switch drawing = greedy && d.Degraded && d.Allowed; {
		case !d.Degraded:
			left, alone = d.Remaining, 0
		case d.Allowed:
			alone, k = alone+1, min(k, in.limiter.Stats().Instances)
			// One more is for the limit's pace, and for the others' calls that are given back.
			if alone > (left+k-1)/k+1 {
				f.t.Errorf("%s: rule %q admitted %d without Redis, with %d left for %d instances", in.name, rule, alone, left, k)
			}
		case alone > 0:
			f.saw("share used up")
		}
	}
}

// meter bills requests and tokens apart, on an estimate, and sometimes leaves before the answer.
func (in *soakInstance) meter(ctx context.Context, rnd *rand.Rand) {
	f, b := in.fleet, in.fleet.books.Load()
	for soakPause(ctx, soakPace) {
		estimate, used, from := 1+rnd.IntN(8), 1+rnd.IntN(8), f.tally.now()
		call, cancel := context.WithTimeout(f.t.Context(), soakPick(rnd, soakPatience, soakPatience, 300*time.Microsecond))
		ticket, err := in.metered.Acquire(call, core.Call{
			Keys: map[string]string{"requests": b.key("requests"), "tokens": b.key("tokens")}, Costs: map[string]int{"tokens": estimate},
		})
		cancel()
		a, allowed := soakAdmission{from: from}, err == nil && ticket.Allowed
		if allowed {
			soakPause(ctx, soakPace/4)
			a.degraded, err = ticket.Degraded, ticket.Settle(used)
			ticket.Done()
		}
		if err != nil && (allowed || !errors.Is(err, context.DeadlineExceeded)) {
			f.t.Errorf("%s: metering: %v", in.name, err)
		}
		a.to = f.tally.now()
		b.enter("requests", a, allowed, 1, 1)
		b.enter("tokens", a, allowed, estimate, used)
	}
}

// sell keeps two counters busy enough for reserves.
func (in *soakInstance) sell(ctx context.Context) {
	f, b := in.fleet, in.fleet.books.Load()
	const burst, cost = 10, 2
	for soakPause(ctx, soakPace) {
		for i := 0; i < burst && ctx.Err() == nil; i++ {
			rule := [...]string{"stock", "orders"}[i%2]
			a := soakAdmission{from: f.tally.now()}
			d, err := in.lasting[rule].AllowN(f.t.Context(), b.key(rule), cost)
			if err != nil {
				f.t.Errorf("%s: rule %q: %v", in.name, rule, err)
			}
			a.degraded, a.to = d.Degraded, f.tally.now()
			if b.enter(rule, a, d.Allowed, cost, cost); d.Allowed && !d.Degraded && a.decider() == soakShare {
				f.saw("reserves outlasted Redis")
			}
		}
	}
}

// topUp delivers each payment twice, to any instance, as often as that takes.
func (f *soakFleet) topUp(ctx context.Context, rnd *rand.Rand) {
	b := f.books.Load()
	for id := 0; soakPause(ctx, soakWindow/2); id++ {
		credit := core.Credit{Rule: "tokens", Key: b.key("tokens"), Amount: 1 + rnd.IntN(50), ID: strconv.Itoa(id)}
		from := f.tally.now()
		for delivered := 0; delivered < 2; {
			switch err := soakPick(rnd, f.instances...).limiter.Credit(f.t.Context(), credit); {
			case err == nil:
				delivered++
			case !errors.Is(err, core.ErrUnavailable) || time.Since(from.Time) > 3*soakPatience:
				f.t.Errorf("a credit: %v", err)
				return
			default:
				time.Sleep(soakPace)
			}
		}
		b.write(credit.Rule, func(book *soakBook) {
			if book.credit += credit.Amount; from.phase < b.phase+soakDead && f.tally.phase.Load() != b.phase {
				book.creditDoubt += credit.Amount
			}
		})
		f.saw("credited")
	}
}
