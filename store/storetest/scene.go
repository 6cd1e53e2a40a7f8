package storetest

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/store"
)

// ticks is a span of time in a scene's own unit.
type ticks float64

// long is a window in which nothing expires or refills while a check runs.
const long = 1000 * 24 * time.Hour

// A scene is one run of one check.
//
// On a real clock at least the planned time lies between any two calls, and at
// most slack more unless the scene is late. So what is due at an instant has
// happened by then, and what is due a slack later has not.
type scene struct {
	ctx     context.Context
	store   store.Store
	rule    string
	tick    time.Duration
	advance func(time.Duration) // nil on a real clock
	slack   time.Duration       // 0 on a fake clock

	start   time.Time
	planned time.Duration
	late    bool
	failure error
}

func newScene(ctx context.Context, subject store.Store, tick time.Duration, advance func(time.Duration)) *scene {
	s := &scene{ctx: ctx, store: subject, rule: "storetest-" + rand.Text(), tick: tick, advance: advance, start: time.Now()}
	if advance == nil {
		s.slack = tick / 2
	}
	return s
}

// play runs c as far as its first failure.
func (s *scene) play(c check) error {
	done := make(chan struct{})
	go func() {
		defer close(done)
		c.run(s)
	}()
	<-done
	return s.failure
}

// failf ends the check. Only the check's own goroutine may call it.
func (s *scene) failf(format string, args ...any) {
	s.late = s.advance == nil && time.Since(s.start)-s.planned >= s.slack
	s.failure = fmt.Errorf("%s: %v in: %s", checkLine(), s.planned, fmt.Sprintf(format, args...))
	s.end()
}

func (*scene) end() { runtime.Goexit() }

// checkLine returns the line of the check that is running.
func checkLine() string {
	for depth := 1; ; depth++ {
		_, file, line, ok := runtime.Caller(depth)
		if !ok || strings.HasSuffix(file, "_checks.go") {
			return fmt.Sprintf("storetest/%s:%d", filepath.Base(file), line)
		}
	}
}

func (s *scene) span(n ticks) time.Duration {
	return time.Duration(float64(n) * float64(s.tick)).Round(time.Microsecond)
}

// at moves the clock to n ticks after the start.
func (s *scene) at(n ticks) { s.wait(s.span(n) - s.planned) }

// justBefore moves the clock as near to n ticks as it safely can.
func (s *scene) justBefore(n ticks) { s.wait(s.span(n) - max(s.slack, time.Microsecond) - s.planned) }

func (s *scene) wait(d time.Duration) {
	s.planned += d
	if s.advance != nil {
		s.advance(d)
	} else {
		time.Sleep(d + d/1000) // the store's clock may run a little slow
	}
}

// charge returns a charge of cost 1 that would wait for any turn.
func (s *scene) charge(limit store.Limit) store.Charge {
	return store.Charge{Rule: s.rule, Key: "client", Limit: limit, Cost: 1, MaxWait: 2 * long}
}

// per returns a charge on a limit of n per window.
func (s *scene) per(k kind, n int, window ticks) store.Charge {
	return s.charge(k.limit(n, s.span(window)))
}

func costing(cost int, c store.Charge) store.Charge {
	c.Cost = cost
	return c
}

func (s *scene) apply(op store.Op, charges ...store.Charge) []answer {
	charges = slices.Clone(charges)
	err := s.store.Apply(s.ctx, op, charges)
	answers := make([]answer, len(charges))
	for i, c := range charges {
		if err != nil || c.Err != nil {
			s.failf("Apply returned %v, and Result.Err is %v", err, c.Err)
		}
		answers[i] = answer{s, c}
	}
	clear(charges) // the store may not keep the slice
	return answers
}

func (s *scene) take(c store.Charge) answer { return s.apply(store.Take, c)[0] }

func (s *scene) peek(c store.Charge) answer { return s.apply(store.Peek, c)[0] }

// admits checks that exactly want of so many requests pass.
func (s *scene) admits(want, requests int, c store.Charge) {
	got := 0
	for range requests {
		if s.take(c).Taken {
			got++
		}
	}
	if got != want {
		s.failf("%v: %d of %d requests passed, want %d", c.Limit, got, requests, want)
	}
}

func (s *scene) reset(c store.Charge, want bool) {
	if found, err := s.store.Reset(s.ctx, c.Rule, c.Key); found != want || err != nil {
		s.failf("Reset returned %t, %v, want %t", found, err, want)
	}
}
