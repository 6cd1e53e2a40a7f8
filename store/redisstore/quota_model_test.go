package redisstore_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/store"
	"github.com/weir/weir/store/memstore"
)

// A bill is the model of one quota's period: a list of what was charged in it.
type bill struct {
	end     time.Time
	items   []*billItem
	credit  int
	alerted int
}

type billItem struct {
	cost int
	open bool
}

func (b *bill) sum(open bool) (n int) {
	for _, item := range b.items {
		if item.open || !open {
			n += item.cost
		}
	}
	return n
}

// A biller makes random calls of a store, and checks each answer against its bills.
type biller struct {
	*rand.Rand
	t       *testing.T
	store   store.Store
	now     time.Time
	advance func(time.Duration)

	bills map[counterID]*bill
	ids   map[string]bool
	taken []takenCharge // and not yet settled
}

type takenCharge struct {
	store.Charge
	item *billItem
}

func oneOf[T any](b *biller, from ...T) T { return from[b.IntN(len(from))] }

func (b *biller) billOf(ch store.Charge) *bill {
	its := b.bills[counterOf(ch)]
	if its == nil || !b.now.Before(its.end) || its.sum(false)+its.credit+its.alerted == 0 {
		_, end := ch.Limit.Period(ch.Anchor, b.now)
		its = &bill{end: end}
		b.bills[counterOf(ch)] = its
	}
	return its
}

func (b *biller) apply(op store.Op, charges ...store.Charge) []store.Charge {
	must(b.t, b.store.Apply(b.t.Context(), op, charges))
	return charges
}

func (b *biller) expect(op store.Op, ch store.Charge, its *bill, holds bool) {
	b.t.Helper()
	if !holds || ch.Used != its.sum(false) || ch.Open != its.sum(true) || ch.Credit != its.credit || int(ch.Alerted) != its.alerted ||
		ch.PeriodEnd != its.end.UnixMicro() || ch.ResetAfter != its.end.Sub(b.now) {
		b.t.Fatalf("at %v, op %d: got %+v\nwant %d used, %d open, and %+v", b.now, op, ch, its.sum(false), its.sum(true), its)
	}
}

func (b *biller) decide(op store.Op, charges []store.Charge) {
	charges = b.apply(op, charges...)
	allFit := !slices.ContainsFunc(charges, func(ch store.Charge) bool { return ch.Verdict != store.Fits })
	for _, ch := range charges {
		its, want := b.billOf(ch), store.Result{}
		granted, ask, left := ch.Limit.Count()+its.credit, max(ch.Cost, 1), its.end.Sub(b.now)
		switch {
		case ask > granted:
			want.Verdict = store.Never
		case its.sum(false)-its.sum(true)+ask > granted:
			want.Verdict, want.RetryAfter = store.QuotaUsedUp, left
		case its.sum(false)+ask > granted:
			want.Verdict, want.RetryAfter = store.Unsettled, min(left, store.BusyHint)
		}
		if want.Taken = allFit && op == store.Take; want.Taken {
			item := &billItem{ch.Cost, ch.Provisional}
			its.items, b.taken = append(its.items, item), append(b.taken, takenCharge{ch, item})
		}
		b.expect(op, ch, its, ch.Verdict == want.Verdict && ch.RetryAfter == want.RetryAfter && ch.Taken == want.Taken &&
			ch.Remaining == max(granted-its.sum(false), 0))
	}
}

func (b *biller) settle(i int) {
	ch, item := b.taken[i].Charge, b.taken[i].item
	b.taken, ch.Final = slices.Delete(b.taken, i, i+1), oneOf(b, 0, ch.Cost, b.IntN(ch.Cost+1), ch.Cost+b.IntN(30))
	its := b.billOf(ch)
	item.cost, item.open = min(ch.Cost, ch.Final), false
	its.items = append(its.items, &billItem{cost: ch.Final - item.cost})
	b.expect(store.Settle, b.apply(store.Settle, ch)[0], its, true)
}

func (b *biller) sleep(d time.Duration) {
	b.now = b.now.Add(d)
	b.advance(d)
}

func (b *biller) step(anchors []time.Time) {
	charge := func(key string) store.Charge {
		limit := oneOf(b, store.Daily, store.Daily, store.Weekly, store.Monthly)(oneOf(b, 5, 5, 20))
		return store.Charge{Rule: "r", Key: key, Limit: limit, Anchor: oneOf(b, anchors...), Cost: b.IntN(8), Provisional: b.IntN(3) == 0}
	}
	ch := charge("ann")
	switch roll, its := b.IntN(20), b.billOf(ch); {
	case roll < 9:
		b.decide(oneOf(b, store.Take, store.Take, store.Take, store.Peek), []store.Charge{ch, charge("bob")}[:1+b.IntN(2)])
	case roll < 13 && len(b.taken) > 0:
		b.settle(b.IntN(len(b.taken)))
	case roll < 15:
		id := fmt.Sprint(b.now.YearDay(), b.now.Year(), b.IntN(4))
		ch.Final = b.IntN(6)
		fresh := !b.ids[id]
		if b.ids[id] = true; fresh {
			its.credit += ch.Final
		}
		ch = b.apply(store.Credit, store.Charge{Rule: "r", Key: id, Limit: store.Unlimited(), Ban: 24 * time.Hour}, ch)[1]
		b.expect(store.Credit, ch, its, ch.Taken == fresh)
	case roll < 18:
		ch.Final = oneOf(b, 50, 80, 100, 150)
		due := ch.Final > its.alerted && 100*(its.sum(false)-its.sum(true)) >= ch.Final*(ch.Limit.Count()+its.credit)
		if due {
			its.alerted = ch.Final
		}
		ch = b.apply(store.Alert, ch)[0]
		b.expect(store.Alert, ch, its, ch.Taken == due)
	default:
		// Estimates are settled before they would lapse, but may span the end of a period.
		for len(b.taken) > 0 {
			b.settle(0)
		}
		b.sleep(oneOf(b, its.end.Sub(b.now)-time.Microsecond, time.Duration(b.IntN(3000))*time.Minute))
		b.decide(store.Take, []store.Charge{ch})
	}
	b.sleep(time.Microsecond)
}

func TestQuotasFollowTheModel(t *testing.T) {
	t.Parallel()
	client := redistest.Start(t).Client()
	berlin, err := time.LoadLocation("Europe/Berlin")
	must(t, err)
	anchors := []time.Time{{}, time.Date(2020, 1, 31, 2, 30, 0, 0, berlin), time.Date(2090, 5, 30, 23, 59, 59, 1000, time.FixedZone("", -12600))}
	for seed := range *trafficSeeds / 4 {
		run := func(t *testing.T, s store.Store, now time.Time, advance func(time.Duration)) {
			b := &biller{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, store: s, now: now, advance: advance, bills: map[counterID]*bill{}, ids: map[string]bool{}}
			for range 2 * callsPerSeed {
				b.step(anchors)
			}
		}
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { run(t, memstore.New(), time.Now(), time.Sleep) })
			s, advance := onFakeClock(client)
			run(t, s, fakeStart, advance)
		})
	}
}
