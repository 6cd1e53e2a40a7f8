// Package breaker keeps a circuit breaker for each key of one rule.
package breaker

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sony/gobreaker/v2"

	"github.com/weir/weir/store"
)

const (
	maxBreakers = 4096 // of one Set; beyond that, closed ones are dropped

	// maxTrial is how long after its Timeout a trial makes way for another.
	maxTrial = 30 * time.Second
)

// An Outcome is what a breaker makes of a piece of work.
type Outcome uint8

// The outcomes.
const (
	Succeeded Outcome = iota
	Failed
	Excluded // the work did not run, or was cancelled
)

// gobreaker takes an outcome as an error.
var asError = [...]error{Succeeded: nil, Failed: errors.New("failed"), Excluded: errors.New("excluded")}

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

// Enter asks a key's breaker to let work through. If it does, leave must be called
// once, when the work ends. Otherwise leave is nil.
func (s *Set) Enter(key string) (leave func(Outcome), retryAfter time.Duration) {
	c := s.circuit(key)
	openings := c.openings.Load()
	trialAt := c.trialAt.Load()
	if trialAt == nil {
		return func(o Outcome) { c.count(o, openings) }, 0
	}
	if end, err := c.Allow(); err == nil {
		return boundTrial(end, s.settings.Timeout), 0
	}
	if wait := time.Until(*trialAt); wait > 0 {
		return nil, wait
	}
	return nil, store.BusyHint // a trial is under way
}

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
		IsExcluded:   func(err error) bool { return errors.Is(err, asError[Excluded]) },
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
func (c *circuit) count(o Outcome, openings uint32) {
	if c.openings.Load() != openings {
		return
	}
	if end, err := c.Allow(); err == nil {
		end(asError[o])
	}
}

// boundTrial makes sure that a trial ends exactly once, even if its work hangs.
func boundTrial(end func(error), timeout time.Duration) func(Outcome) {
	var once sync.Once
	leave := func(o Outcome) { once.Do(func() { end(asError[o]) }) }
	timer := time.AfterFunc(timeout+maxTrial, func() { leave(Excluded) })
	return func(o Outcome) {
		timer.Stop()
		leave(o)
	}
}
