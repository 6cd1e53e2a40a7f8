package overload

import (
	"runtime/metrics"
)

const (
	lookEvery = 0.002 // seconds; a look takes the scheduler's lock
	yieldFor  = 1.0
)

// A scheduler watches Go's run queue.
//
// Work that only computes runs one request after another, each in its usual time,
// while the rest wait where no middleware sees them. So when the run queue is long,
// a request yields once after it is admitted. Those behind it then get as far as the
// rule, and the queue shows like any other: in flight, and in response times.
type scheduler struct {
	nextLook, crowdedUntil seconds
	samples                [2]metrics.Sample
}

func (s *scheduler) crowded(now seconds) bool {
	if now >= s.nextLook {
		s.nextLook = now + lookEvery
		s.samples[0].Name, s.samples[1].Name = "/sched/goroutines/runnable:goroutines", "/sched/gomaxprocs:threads"
		if metrics.Read(s.samples[:]); s.samples[0].Value.Uint64() > 2*s.samples[1].Value.Uint64() {
			s.crowdedUntil = now + yieldFor
		}
	}
	return now < s.crowdedUntil
}
