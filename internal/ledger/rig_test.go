package ledger_test

import (
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/store"
)

const day = 24 * time.Hour

// A node is one instance of a test's fleet, with one rule.
type node struct {
	*ledger.Ledger
	t    *testing.T
	link *link
	rule store.Charge
	mode ledger.Failure

	mu  sync.Mutex
	log strings.Builder
}

type fleet []*node

// withFleet runs f on fake time, with k instances that have a rule like the charge.
func withFleet(t *testing.T, k int, rule store.Charge, f func(*testing.T, fleet), opts ...func(*ledger.Config)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := newServer()
		var nodes fleet
		for range k {
			n := &node{t: t, link: s.link(), rule: rule}
			c := config(slog.NewTextHandler(n, nil), k)
			for _, opt := range opts {
				opt(&c)
			}
			n.Ledger = ledger.New(n.link, c)
			nodes = append(nodes, n)
		}
		t.Cleanup(func() {
			nodes.mend()
			for _, n := range nodes {
				_ = n.Close()
			}
			time.Sleep(time.Hour) // for calls that are still under way
		})
		f(t, nodes)
	})
}

func (n *node) Write(p []byte) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.log.Write(p)
}

func (n *node) logged(text string) int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return strings.Count(n.log.String(), text)
}

func (n *node) take(key string, cost int) (*ledger.Request, error) {
	r := new(ledger.Request)
	ch := r.Add(ledger.Terms{Failure: n.mode, Settles: n.rule.Provisional})
	*ch = n.rule
	ch.Rule, ch.Key, ch.Cost = "r", key, cost
	return r, n.Decide(n.t.Context(), store.Take, r)
}

func (n *node) answer(key string) store.Result {
	n.t.Helper()
	r, err := n.take(key, 1)
	if err != nil {
		n.t.Fatal(err)
	}
	return r.Charges[0].Result
}

func (n *node) passes(key string, tries int) (passed int) {
	for range tries {
		if r, err := n.take(key, 1); err == nil && allFit(r.Charges) {
			passed++
		}
	}
	return passed
}

func (n *node) settle(r *ledger.Request, final int) {
	_ = n.Settle(n.t.Context(), r, func(ch *store.Charge) bool { ch.Final = final; return true })
}

func (f fleet) passes(key string, triesEach int) (passed int) {
	for _, n := range f {
		passed += n.passes(key, triesEach)
	}
	return passed
}

func (f fleet) fail(how fault, d time.Duration) {
	for _, n := range f {
		n.link.fail(how, d)
	}
}

func (f fleet) mend() { f.fail(sound, 0) }

func (f fleet) used(key string) int { return f[0].link.used("r", key, f[0].rule.Limit) }

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// eachLimit runs f with each algorithm that has room for n, and returns it in a window.
func eachLimit(t *testing.T, n int, window time.Duration, f func(*testing.T, store.Limit)) {
	t.Helper()
	for _, l := range []store.Limit{store.SlidingWindow(n, window), store.FixedWindow(n, window), store.TokenBucket(n, window, n)} {
		t.Run(l.String(), func(t *testing.T) { f(t, l) })
	}
}
