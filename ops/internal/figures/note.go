package figures

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/core"
)

// A note is one instance's figures, as it posts them.
type note struct {
	Instance string           `json:"instance"`
	Degraded bool             `json:"degraded,omitempty"`
	Owed     int              `json:"owed,omitempty"`
	GivenUp  uint64           `json:"given_up,omitempty"`
	Steps    int              `json:"steps"` // that its histories cover
	Rules    map[string]*Rule `json:"rules"`

	age time.Duration // of its running step
}

// A Rule holds one rule's figures, of an instance or of the fleet.
type Rule struct {
	Total   Counts    `json:"total"`
	History Series    `json:"history"`
	Refused []Refused `json:"refused,omitempty"`
	Lack    int64     `json:"lack,omitempty"` // the most that the count of any key, listed or not, is too low
	Near    []Near    `json:"near,omitempty"`
	Load    *Load     `json:"load,omitempty"`
}

// Load is the sum of the [core.Load] of some instances.
type Load struct {
	Limit    int            `json:"limit"`    // of those that have one
	Limiting int            `json:"limiting"` // how many have
	Shedding int            `json:"shedding"`
	InFlight int            `json:"in_flight"`
	Waiting  int            `json:"waiting"`
	Shed     map[int]uint64 `json:"shed"` // by priority
}

func loadOf(l *core.Load) *Load {
	if l == nil {
		return nil
	}
	load := &Load{Limit: l.Limit, Limiting: min(l.Limit, 1), InFlight: l.InFlight, Waiting: l.Waiting, Shed: l.Shed}
	if l.Shedding {
		load.Shedding = 1
	}
	return load
}

// add counts only what an instance has shed, unless it is still running.
func (l *Load) add(other *Load, running bool) {
	for priority, n := range other.Shed {
		l.Shed[priority] += n
	}
	if running {
		l.Limit += other.Limit
		l.Limiting += other.Limiting
		l.Shedding += other.Shedding
		l.InFlight += other.InFlight
		l.Waiting += other.Waiting
	}
}

// note returns the figures of this instance, with about room refused keys at most.
func (r *Recorder) note(room int) *note {
	past, age := r.history.past()
	stats := r.lim.Stats()
	n := &note{r.Instance, stats.Degraded, stats.Owed, stats.GivenUp, len(past), map[string]*Rule{}, age}
	refused := map[string][]counted{}
	for _, rule := range stats.Rules {
		f := &Rule{Total: countsOf(rule), History: seriesOf(rule, past), Load: loadOf(rule.Load)}
		refused[rule.Name], f.Lack = r.refusedBy(rule.Name)
		r.eachNear(rule.Name, func(_ *nearTable, _ *nearKey, near Near) { f.Near = append(f.Near, near) })
		n.Rules[rule.Name] = f
	}
	// Each rule has an equal part of the room, and the others get what it does not need.
	fewestFirst := slices.SortedFunc(maps.Keys(refused), func(a, b string) int { return cmp.Compare(len(refused[a]), len(refused[b])) })
	for i, name := range fewestFirst {
		f, keys := n.Rules[name], refused[name]
		part := room / (len(refused) - i)
		if noise := slices.IndexFunc(keys, func(k counted) bool { return k.refusals <= f.Lack/4 }); noise >= 0 {
			part = min(part, noise) // such as a flood of keys that each come once
		}
		if part = max(part, Listed); len(keys) > part {
			f.Lack += keys[part].refusals
			keys = keys[:part]
		}
		room -= len(keys)
		if inner, err := r.inside.Rule(name); err == nil {
			for _, k := range keys {
				f.Refused = append(f.Refused, Refused{k.client(inner), k.refusals, uint8(k.reason.Load()), k.dryRun, float64(k.quiet) * Step.Seconds()})
			}
		}
	}
	return n
}
