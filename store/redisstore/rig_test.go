package redisstore_test

import (
	"context"
	"log/slog"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/store/redisstore"
)

const (
	// patience is the timeout of tests that are not about the timeout.
	patience = 20 * time.Second

	usualTimeout = 250 * time.Millisecond

	// lateness is what a busy machine may add to a timeout. It is well below
	// the five seconds that go-redis would wait.
	lateness = 2 * time.Second

	recoveryTime = 5 * time.Second

	// connectTime is the stated time of a first connection.
	connectTime = 3 * time.Second
)

// everyLimit has each algorithm with room for n at once, and no refill to speak of.
func everyLimit(n int) []core.Limit {
	const year = 365 * 24 * time.Hour
	return []core.Limit{
		core.SlidingWindow(n, time.Hour), core.SlidingLog(n, time.Hour), core.FixedWindow(n, time.Hour),
		core.TokenBucket(1, year, n), core.Concurrent(n),
	}
}

// limiterOn returns a patient and silent limiter in the namespace "shop".
func limiterOn(t *testing.T, client redis.UniversalClient, opts ...core.Option) *core.Limiter {
	lim := core.New(append([]core.Option{
		core.WithStore(redisstore.New(client, "shop")), core.WithTimeout(patience), core.WithLogger(slog.New(slog.DiscardHandler)),
	}, opts...)...)
	t.Cleanup(func() { _ = lim.Close() })
	return lim
}

func perKey(lim *core.Limiter, limits ...core.Limit) *core.Policy {
	return lim.Policy(core.By("api", keyfunc.Given(), limits...))
}

func closeAtEnd[C redis.UniversalClient](t *testing.T, client C) C {
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func allow(t *testing.T, p *core.Policy, key string) core.Decision {
	t.Helper()
	d, err := p.Allow(t.Context(), key)
	if err != nil {
		t.Errorf("Allow(%q): %v", key, err)
	}
	return d
}

// acquire holds any slot that it gets until the test ends.
func acquire(t *testing.T, p *core.Policy, key string) *core.Ticket {
	t.Helper()
	ticket, err := p.Acquire(t.Context(), core.Call{Key: key})
	if err != nil {
		t.Fatalf("Acquire(%q): %v", key, err)
	}
	t.Cleanup(func() { runtime.KeepAlive(ticket) })
	return ticket
}

func passes(t *testing.T, p *core.Policy, key string, tries int) (passed int) {
	t.Helper()
	for range tries {
		if acquire(t, p, key).Allowed {
			passed++
		}
	}
	return passed
}

func together(callers int, f func(key string)) {
	var running sync.WaitGroup
	for i := range callers {
		running.Go(func() { f("client" + strconv.Itoa(i)) })
	}
	running.Wait()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func within(t *testing.T, d time.Duration, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(d); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("not within %v: %s", d, what)
		}
	}
}

// sharing waits until the policy counts in Redis.
func sharing(t *testing.T, d time.Duration, p *core.Policy, key string) {
	t.Helper()
	within(t, d, "counting in Redis", func() bool {
		decision, err := p.Peek(t.Context(), key)
		return err == nil && !decision.Degraded
	})
}

func keysLike(t *testing.T, client *redis.Client, pattern string) []string {
	t.Helper()
	keys, err := client.Keys(t.Context(), pattern).Result()
	must(t, err)
	return keys
}

// counters leaves out the keys of the stores' sessions.
func counters(t *testing.T, client *redis.Client) []string {
	t.Helper()
	return slices.DeleteFunc(keysLike(t, client, "*"), func(key string) bool { return strings.Contains(key, "}:@") })
}

// A journal is a log that a test can read.
type journal struct {
	mu   sync.Mutex
	text strings.Builder
}

func (j *journal) option() core.Option { return core.WithLogger(slog.New(slog.NewTextHandler(j, nil))) }

func (j *journal) Write(p []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.Write(p)
}

func (j *journal) count(phrase string) int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return strings.Count(j.text.String(), phrase)
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}
