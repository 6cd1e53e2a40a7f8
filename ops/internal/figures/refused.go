package figures

import (
	"cmp"
	"slices"

	"github.com/weir/weir/internal/account"
)

// A Refused is a key's refusals by one rule, within the window.
type Refused struct {
	Client
	Count  int64   `json:"n"`
	Reason uint8   `json:"why"` // the core.Reason of the latest
	DryRun bool    `json:"dry,omitempty"`
	Quiet  float64 `json:"quiet,omitempty"` // seconds since the latest
}

// addRefusal is the hook. Each rule has its own table, so that a flood on one hides nothing on another.
func (r *Recorder) addRefusal(rule, key string, reason uint8, dryRun bool, a *account.Account) {
	loadOrMake[table](&r.refused, rule).add(key, dryRun, reason, a)
}

// A counted is a tracked key at one moment.
type counted struct {
	*tracked
	refusals int64
	quiet    int // steps
}

// refusedBy returns a rule's tracked keys, the most refused first, and the most that any key's count can lack.
func (r *Recorder) refusedBy(rule string) (list []counted, lack int64) {
	found, _ := r.refused.Load(rule)
	t, ok := found.(*table)
	if !ok {
		return nil, 0
	}
	t.mu.Lock()
	for i := range buckets * ways {
		b := &t.buckets[i/ways]
		if cells := b.cells.Load(); cells != nil {
			lack = max(lack, cells[i%ways].count.Load())
		}
		if e := b.slots[i%ways].Load(); e != nil {
			c := counted{e, e.count.Load(), 0}
			if c.refusals == e.aged {
				c.quiet = e.quietSteps
			}
			list = append(list, c)
		}
	}
	t.mu.Unlock()
	slices.SortFunc(list, func(a, b counted) int { return cmp.Compare(b.refusals, a.refusals) })
	return list, lack
}

// mostRefused adds up what several instances have counted of each key.
func mostRefused(all []Refused) []Refused {
	type id struct {
		label, hash string
		dryRun      bool
	}
	var sums []Refused
	index := make(map[id]int, len(all))
	for _, k := range all {
		i, ok := index[id{k.Label, k.Hash, k.DryRun}]
		if !ok {
			index[id{k.Label, k.Hash, k.DryRun}], sums = len(sums), append(sums, k)
			continue
		}
		total := sums[i].Count + k.Count
		if k.Quiet < sums[i].Quiet {
			sums[i] = k
		}
		sums[i].Count = total
	}
	slices.SortFunc(sums, func(a, b Refused) int {
		if a.Count != b.Count {
			return cmp.Compare(b.Count, a.Count)
		}
		return cmp.Compare(a.Label, b.Label)
	})
	return sums[:min(Listed, len(sums))]
}
