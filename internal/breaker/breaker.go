// Package breaker keeps a circuit breaker for each key of one rule.
package breaker

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sony/gobreaker/v2"

	"github.com/weir/weir/internal/guard"
	"github.com/weir/weir/store"
)

const (
	maxBreakers = 4096 // of one Set; beyond that, closed ones are dropped

	// maxTrial is how long after its Timeout a trial makes way for another.
	maxTrial = 30 * time.Second
)

// gobreaker takes an outcome as an error.
var (
	errFailed  = errors.New("failed")
	errLeftOut = errors.New("left out")
	asError    = [...]error{guard.Succeeded: nil, guard.Failed: errFailed, guard.Cancelled: errLeftOut, guard.Excluded: errLeftOut}
)

// Settings are the same for every breaker of a Set. Only Timeout may be left out.
type Settings struct {
	// A failure opens a breaker if ErrorPercent of the work that ended in the last
	// ten seconds failed, and there were at least MinRequests.
	ErrorPercent, MinRequests int

	Cooldown time.Duration // how long it stays open before a trial
	Timeout  time.Duration // how long work may take

	Opened, Closed func(key string)
}

// A Set holds breakers by key. It is safe for concurrent use.
type Set struct {
	settings Settings
	mu       sync.Mutex
	byKey    map[string]*circuit
}

// NewSet returns a Set whose breakers are all closed.
func NewSet(s Settings) *Set { return &Set{settings: s, byKey: map[string]*circuit{}} }

// Enter asks a key's breaker to let work through. It implements guard.Guard.
func (s *Set) Enter(_ context.Context, e guard.Entry) (guard.Answer, error) {
	c := s.circuit(e.Key)
	openings := c.openings.Load()
	trialAt := c.trialAt.Load()
	if trialAt == nil {
		return guard.Answer{Pass: pass(func(o guard.Outcome) { c.count(o, openings) })}, nil
	}
	if end, err := c.Allow(); err == nil {
		return guard.Answer{Pass: boundTrial(end, s.settings.Timeout)}, nil
	}
	if wait := time.Until(*trialAt); wait > 0 {
		return guard.Answer{RetryAfter: wait}, nil
	}
	return guard.Answer{RetryAfter: store.BusyHint}, nil // a trial is under way
}

type pass func(guard.Outcome)

func (pass) Restart()                {}
func (p pass) Leave(o guard.Outcome) { p(o) }

type circuit struct {
	*gobreaker.TwoStepCircuitBreaker[struct{}]
	trialAt  atomic.Pointer[time.Time] // nil while closed
	openings atomic.Uint32
}

func (s *Set) circuit(key string) *circuit {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.byKey[key]
	if c == nil {
		if len(s.byKey) >= maxBreakers {
			s.dropOne()
		}
		key = strings.Clone(key) // the caller may reuse its memory, as Fiber does
		c = s.settings.newCircuit(key)
		s.byKey[key] = c
	}
	return c
}

// dropOne drops a closed breaker, if a small sample has one.
func (s *Set) dropOne() {
	tries := 16
	for key, c := range s.byKey {
		if tries--; c.trialAt.Load() == nil || tries == 0 {
			delete(s.byKey, key)
			return
		}
	}
}

func (s *Settings) newCircuit(key string) *circuit {
	c := new(circuit)
	c.TwoStepCircuitBreaker = gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
		Interval:     10 * time.Second,
		BucketPeriod: time.Second,
		Timeout:      s.Cooldown - 1, // it is over only once it has passed
		IsExcluded:   func(err error) bool { return errors.Is(err, errLeftOut) },
		ReadyToTrip: func(n gobreaker.Counts) bool {
			ended := int(n.TotalFailures + n.TotalSuccesses) // Requests includes those left out
			return ended >= s.MinRequests && int(n.TotalFailures)*100 >= s.ErrorPercent*ended
		},
		OnStateChange: func(_ string, from, to gobreaker.State) {
			if to == gobreaker.StateOpen {
				c.trialAt.Store(new(time.Now().Add(s.Cooldown)))
				c.openings.Add(1) // second, and read first, so that no request passes for a later one
			}
			if from == gobreaker.StateClosed {
				s.Opened(key)
			} else if to == gobreaker.StateClosed {
				c.trialAt.Store(nil)
				s.Closed(key)
			}
		},
	})
	return c
}

// count tells gobreaker of work only when it ends, since gobreaker ignores work
// that began before its window. Work from before an opening is left out.
func (c *circuit) count(o guard.Outcome, openings uint32) {
	if c.openings.Load() != openings {
		return
	}
	if end, err := c.Allow(); err == nil {
		end(asError[o])
	}
}

// boundTrial makes sure that a trial ends exactly once, even if its work hangs.
func boundTrial(end func(error), timeout time.Duration) pass {
	var once sync.Once
	leave := func(o guard.Outcome) { once.Do(func() { end(asError[o]) }) }
	timer := time.AfterFunc(timeout+maxTrial, func() { leave(guard.Excluded) })
	return func(o guard.Outcome) {
		timer.Stop()
		leave(o)
	}
}
