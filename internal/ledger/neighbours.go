package ledger

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/sibling"
	"github.com/weir/weir/store"
)

// neighbours are the limiters that share one memory store. They share their records
// too, so that they can stand in for a fleet in a test. Each lives as long as the store.
type neighbours struct {
	several atomic.Bool

	mu      sync.Mutex
	members []func(store.Record)
	records map[string]store.Record
	sweepAt int // how many records there are when the expired ones are next dropped
}

func neighboursOf(memory store.Store) *neighbours {
	place := sibling.Attached(memory)
	if place.Load() == nil {
		place.CompareAndSwap(nil, &neighbours{records: map[string]store.Record{}})
	}
	return place.Load().(*neighbours)
}

// Alone reports whether no other limiter can be using the store.
func (l *Ledger) Alone() bool { return l.neighbours != nil && !l.neighbours.several.Load() }

func (n *neighbours) join(c Config) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.members = append(n.members, c.Record)
	n.several.Store(len(n.members) > 1)
	for _, r := range n.records {
		c.Record(r)
	}
}

func (n *neighbours) update(id string, change func(store.Record) (store.Record, error)) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	r, err := change(n.records[id])
	if err != nil {
		return err
	}
	if n.records[r.ID] = r; len(n.records) > n.sweepAt {
		now := time.Now()
		maps.DeleteFunc(n.records, func(_ string, r store.Record) bool {
			return r.Data == "" || !r.Expires.IsZero() && r.Expires.Before(now)
		})
		n.sweepAt = 2 * len(n.records)
	}
	for _, tell := range n.members {
		tell(r)
	}
	return nil
}
