package memstore

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"

	"github.com/weir/weir/store"
)

func TestTheTableAgreesWithAMap(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		ids := make([]uint64, 4+random.IntN(60))
		for i := range ids {
			// Few homes, the first and last among them, make long runs that wrap around.
			ids[i] = uint64(random.IntN(6))*(math.MaxUint32/5)<<32 | uint64(i)
		}
		var tab table
		model := map[uint64]word{}
		for step := range 500 {
			id := ids[random.IntN(len(ids))]
			if i, found := tab.find(id); found {
				tab.delete(i)
				delete(model, id)
			} else {
				if tab.full() || random.IntN(50) == 0 {
					tab.resize(max(tab.filled*3/2+2, minSlots))
				}
				model[id] = indexWord(step)
				tab.insert(slot{id, model[id]})
			}
			for _, id := range ids {
				i, found := tab.find(id)
				if want, has := model[id]; found != has || tab.slots[i].word != want || tab.filled != len(model) {
					t.Fatalf("seed %d, step %d: id %x: found %v among %d, want %v among %d", seed, step, id, found, tab.filled, has, len(model))
				}
			}
		}
	}
}

func TestWhatADecisionWritesIsWholeCacheLines(t *testing.T) {
	var sh shard
	size, written, counter := unsafe.Sizeof(sh), unsafe.Offsetof(sh.table), unsafe.Sizeof(sh.unpacked)
	if strconv.IntSize == 64 && (size%64 != 0 || written != 64 || counter != 64) {
		t.Errorf("a shard has %d bytes, of which decisions write %d, and a counter %d", size, written, counter)
	}
}

// audit recounts what a store keeps running totals of.
func (s *Store) audit() error {
	var total int64
	for i := range s.shards {
		sh := &s.shards[i]
		sh.mu.Lock()
		bytes, err := sh.audit()
		sh.mu.Unlock()
		if total += bytes; err != nil {
			return err
		}
	}
	if total != s.counterBytes.Load() {
		return fmt.Errorf("counters hold %d bytes, and the store says %d", total, s.counterBytes.Load())
	}
	return nil
}

func (sh *shard) audit() (bytes int64, err error) {
	filled, indexed := 0, 0
	for i, s := range sh.slots {
		if s.word == 0 {
			continue
		}
		filled++
		c := sh.counterAt(i, new(counter))
		if at, _ := sh.find(s.id); at != i || !s.word.packed() && sh.counters.ids[s.word.index()] != s.id {
			return 0, fmt.Errorf("slot %d is found at %d, or holds the counter of another id than %x", i, at, s.id)
		}
		older := 0.0
		for _, m := range c.listed() {
			older += m.count
		}
		if older != c.older && len(c.listed()) > 0 {
			return 0, fmt.Errorf("marks add up to %v in %+v", older, *c)
		}
		if c.clone().recount() != 0 {
			return 0, fmt.Errorf("the annex has grown unnoticed in %+v", *c)
		}
		if !s.word.packed() {
			indexed, bytes = indexed+1, bytes+c.bytes()
		}
	}
	if filled != sh.filled || indexed != sh.counters.len() || bytes != sh.counterBytes {
		return 0, fmt.Errorf("%d slots, %d counters and %d bytes; the shard says %d, %d and %d",
			filled, indexed, bytes, sh.filled, sh.counters.len(), sh.counterBytes)
	}
	return bytes, nil
}

// churn does random things to a store, calls after following each, and leaves no slot held.
func churn(s *Store, seed uint64, after func()) {
	ctx, random := context.Background(), rand.New(rand.NewPCG(seed, 1))
	limits := []store.Limit{
		store.SlidingWindow(5, time.Second), store.SlidingWindow(200, time.Second), store.SlidingLog(50, 20*time.Second),
		store.FixedWindow(3, time.Minute), store.TokenBucket(1, time.Second, 5), store.LeakyBucket(1, time.Second, 3), store.Concurrent(2),
	}
	var taken [][]store.Charge
	for range 2000 {
		key := strconv.Itoa(random.IntN(1 << random.IntN(10)))
		var charges []store.Charge
		for _, i := range random.Perm(len(limits))[:1+random.IntN(3)] {
			charges = append(charges, store.Charge{
				Rule: strconv.Itoa(len(charges)), Key: key, Limit: limits[i], Cost: random.IntN(3), Final: random.IntN(12),
				Ban: 5 * time.Second, StartsBan: random.IntN(9) == 0, Provisional: random.IntN(4) == 0, MaxWait: time.Minute,
			})
		}
		switch op := random.IntN(20); {
		case op == 0:
			_, _ = s.Reset(ctx, "0", key)
		case op == 1:
			time.Sleep(time.Duration(random.IntN(1<<random.IntN(13))) * time.Millisecond)
		case op == 2:
			_ = s.Apply(ctx, store.Ban, charges)
		case op < 6:
			_ = s.Apply(ctx, store.Peek, charges)
		case len(taken) > 8:
			_ = s.Apply(ctx, store.Settle, taken[0])
			taken = taken[1:]
		default:
			if _ = s.Apply(ctx, store.Take, charges); charges[0].Taken {
				taken = append(taken, charges)
			}
		}
		after()
	}
	for _, charges := range taken {
		_ = s.Apply(ctx, store.Settle, charges)
	}
}

func TestAccountingStaysRight(t *testing.T) {
	for seed, maxBytes := range []int64{4 << 10, 4 << 10, 16 << 10, 16 << 10, 64 << 10, 2 << 20} {
		synctest.Test(t, func(t *testing.T) {
			s := New(WithMaxBytes(maxBytes))
			check := func() {
				synctest.Wait() // for a sweep
				if err := s.audit(); err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
			}
			churn(s, uint64(seed), check)
			var callers sync.WaitGroup
			for i := range uint64(3) {
				callers.Go(func() { churn(s, 100+i, func() {}) })
			}
			callers.Wait()
			check()
			time.Sleep(time.Hour)
			if r := s.Report(t.Context()); r.Keys != 0 || r.Bytes != 0 {
				t.Errorf("seed %d: %d keys and %d bytes are left", seed, r.Keys, r.Bytes)
			}
		})
	}
}
