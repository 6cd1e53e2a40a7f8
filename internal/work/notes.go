package work

import (
	"context"
	"math"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/internal/request"
)

// Notes is what a handler tells the work around it. Stacked middlewares share one.
type Notes struct {
	Refused atomic.Bool // weir refused the work further in

	mu        sync.Mutex
	tracker   *Tracker // nil if several limiters share the notes
	sum       int
	hasSum    bool
	byRule    map[string]int
	abandoned []*Work // has no end to come, so each report is billed as it is made
}

// Reported returns the sum of a rule's own reports, or else of those for all rules,
// and whether there was any.
func (n *Notes) Reported(rule string) (sum int, ok bool) {
	if n == nil {
		return 0, false
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if sum, ok := n.byRule[rule]; ok {
		return sum, true
	}
	return n.sum, n.hasSum
}

// Report adds amount, unless it is negative, to the notes in ctx: for one rule, or with "" for all.
func Report(ctx context.Context, rule string, amount int) {
	n := notesOf(ctx)
	if n == nil || amount < 0 {
		return
	}
	add := func(sum int) int { return sum + min(amount, math.MaxInt-sum) }
	n.mu.Lock()
	_, known := n.byRule[rule]
	switch {
	case rule == "":
		n.sum, n.hasSum, known = add(n.sum), true, true
	case n.byRule == nil:
		n.byRule = map[string]int{rule: amount}
	default:
		n.byRule[rule] = add(n.byRule[rule])
	}
	tracker, abandoned := n.tracker, n.abandoned
	n.mu.Unlock()
	if !known && tracker != nil && !tracker.Settles(rule) && tracker.strayReport.Due() {
		tracker.Log.Error("weir: ReportTo names no rule that has a Settle function, and bills nothing",
			"rule", rule, "fix", "check the name, and give the rule Settle: core.Reported")
	}
	for _, w := range abandoned {
		w.endUnattended(0)
	}
}

func (n *Notes) abandon(w *Work) {
	if n != nil {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.abandoned = append(n.abandoned, w)
	}
}

// NoteRefusal tells the work around a request that weir has refused it further in.
func NoteRefusal(ctx context.Context) {
	if n := notesOf(ctx); n != nil {
		n.Refused.Store(true)
	}
}

func notesOf(ctx context.Context) *Notes {
	n, _ := ctx.Value(request.NotesKey).(*Notes)
	return n
}

func (t *Tracker) withNotes(ctx context.Context, fresh bool) (context.Context, *Notes) {
	if n := notesOf(ctx); n != nil && !fresh {
		n.mu.Lock()
		defer n.mu.Unlock()
		if n.tracker != t {
			n.tracker = nil
		}
		return ctx, n
	}
	noted := &notedContext{ctx, Notes{tracker: t}}
	return noted, &noted.notes
}

// A notedContext is context.WithValue in one allocation with its value.
type notedContext struct {
	context.Context
	notes Notes
}

func (c *notedContext) Value(key any) any {
	if key == request.NotesKey {
		return &c.notes
	}
	return c.Context.Value(key)
}
