package figures

import (
	"context"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/store"
)

const (
	reuse    = time.Second     // how long the notes that were read serve all viewers
	patience = 2 * time.Second // with the store, in one view
	silence  = 3 * Step        // after which an instance is taken to have stopped
)

// A View is the figures of every instance that could be heard.
type View struct {
	Fleet Fleet
	Rules map[string]*Rule // one for each of the rules that were asked for
}

// Fleet says whom a View covers.
type Fleet struct {
	Shared    bool   `json:"shared"` // false: this instance alone
	Error     string `json:"error,omitempty"`
	Reporting int    `json:"reporting"`
	Silent    int    `json:"silent"` // have stopped reporting within the window
	Degraded  int    `json:"degraded"`
	Owed      int    `json:"owed"`
	GivenUp   uint64 `json:"given_up"`
}

// A cache holds the notes of the other instances.
type cache struct {
	mu    sync.Mutex
	read  time.Time
	notes []*note // not to be changed
	err   error
}

// View adds up this instance's figures and the others' latest.
func (r *Recorder) View(ctx context.Context, rules []core.RuleStats) View {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience) // other viewers get the same notes
	defer cancel()
	v := View{Rules: map[string]*Rule{}}
	var others []*note
	var read time.Time
	if board, open := r.inside.Board(); board != nil && open {
		var err error
		if others, read, err = r.others.get(ctx, board, r.author); err != nil {
			v.Fleet.Error = err.Error()
		}
		v.Fleet.Shared = err == nil
	}
	notes := []note{*r.note(math.MaxInt)}
	for _, n := range others {
		notes = append(notes, *n)
		notes[len(notes)-1].age += time.Since(read)
	}
	length := 0
	for i, n := range notes {
		v.Fleet.add(n, i == 0 || n.age < silence)
		length = min(max(length, n.Steps+n.stepsBefore(notes[0])), steps+1)
	}
	var measuring sync.WaitGroup
	for _, rule := range rules {
		sum := sumOf(rule, notes, length)
		v.Rules[rule.Name] = sum
		measuring.Go(func() { sum.Near = r.nearest(ctx, rule, sum.Near) })
	}
	measuring.Wait()
	return v
}

func (c *cache) get(ctx context.Context, board store.Board, self string) ([]*note, time.Time, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.read) < reuse {
		return c.notes, c.read, c.err
	}
	byAuthor := map[string]*note{}
	c.err = board.Notes(ctx, func(posted store.Note) bool {
		if n := (&note{age: posted.Age}); posted.Author != self && json.Unmarshal(posted.Data, n) == nil {
			byAuthor[posted.Author] = n
		}
		return true
	})
	if c.notes, c.read = nil, time.Now(); c.err == nil {
		c.notes = slices.Collect(maps.Values(byAuthor))
	}
	return c.notes, c.read, c.err
}

func (n note) stepsBefore(own note) int {
	return int(math.Round(float64(n.age-own.age) / float64(Step)))
}

func (f *Fleet) add(n note, running bool) {
	if f.GivenUp += n.GivenUp; !running {
		f.Silent++
		return
	}
	f.Reporting++
	if f.Owed += n.Owed; n.Degraded {
		f.Degraded++
	}
}

// sumOf adds up a rule's figures. The first note is this instance's.
func sumOf(rule core.RuleStats, notes []note, length int) *Rule {
	sum := new(Rule)
	for _, result := range sum.History.results() {
		*result = make([]uint64, length)
	}
	if rule.Load != nil {
		sum.Load = &Load{Shed: map[int]uint64{}}
	}
	for i, n := range notes {
		part, age := n.Rules[rule.Name], 0.0
		if part == nil {
			continue
		} else if i > 0 {
			age = n.age.Seconds()
		}
		for j, total := range sum.Total.results() {
			*total += *part.Total.results()[j]
		}
		sum.History.add(part.History, n.stepsBefore(notes[0]))
		sum.Lack += part.Lack
		for _, k := range part.Refused {
			if k.Quiet += age; k.Quiet < window.Seconds() {
				sum.Refused = append(sum.Refused, k)
			}
		}
		for _, k := range part.Near {
			if k.Quiet, k.ResetAfter = k.Quiet+age, k.ResetAfter-age; k.ResetAfter > 0 {
				sum.Near = append(sum.Near, k)
			}
		}
		if sum.Load != nil && part.Load != nil {
			sum.Load.add(part.Load, age < silence.Seconds())
		}
	}
	sum.Refused = mostRefused(sum.Refused)
	return sum
}
