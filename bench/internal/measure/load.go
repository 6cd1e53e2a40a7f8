package measure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// A Call makes the request of the given client.
type Call func(client int) (allowed bool, err error)

// A Load is callers that each go round the same clients, from different starts.
type Load struct {
	Cores   int // zero: all
	Callers int
	Clients int

	// Ballast is bytes that stand for the rest of a service's heap. Without them the
	// collector would run every 4 MB, which is unfair to whoever allocates.
	Ballast int

	// Each client first has Prime requests allowed. All later requests must be
	// allowed too, unless they must be Refused.
	Prime   int
	Refused bool

	Warm, Time time.Duration

	// Offered, if set, is the requests a second that all callers make between them.
	// One who has been held up catches up afterwards.
	Offered float64

	// Counters, if set, reads running totals. The sample gets their growth per request.
	Counters func() (Sample, error)
}

// Run measures Time, Rate and Allocs. Each caller has its own Call and its own
// context, which can be cancelled as an HTTP request's can.
func (l Load) Run(newCall func(context.Context) Call) (Sample, error) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(l.Cores))
	ballast := make([]byte, l.Ballast)
	defer runtime.KeepAlive(ballast)

	calls := make([]Call, l.Callers)
	for i := range calls {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		calls[i] = newCall(ctx)
	}
	if err := l.prime(calls); err != nil {
		return nil, fmt.Errorf("priming: %w", err)
	}
	runtime.GC()
	if _, err := l.drive(calls, l.Warm); err != nil {
		return nil, fmt.Errorf("warming up: %w", err)
	}
	return l.timed(calls)
}

func (l Load) timed(calls []Call) (Sample, error) {
	before, err := l.totals()
	if err != nil {
		return nil, err
	}
	start := time.Now()
	requests, err := l.drive(calls, l.Time)
	took := time.Since(start)
	if err != nil {
		return nil, err
	}
	sample, err := l.totals()
	if err != nil {
		return nil, err
	}
	for m := range sample {
		sample[m] = (sample[m] - before[m]) / requests
	}
	sample[Time], sample[Rate] = float64(took)/requests, requests/took.Seconds()
	return sample, nil
}

func (l Load) totals() (sample Sample, err error) {
	sample = Sample{}
	if l.Counters != nil {
		if sample, err = l.Counters(); err != nil {
			return nil, err
		}
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	sample[Allocs] = float64(stats.Mallocs)
	return sample, nil
}

// prime visits the clients in strides, so that state is not laid out in memory in
// the order in which it will be read.
func (l Load) prime(calls []Call) error {
	const stride = 7919 // a prime, so it reaches every client
	return together(calls, func(caller int, call Call) error {
		for i := caller; i < l.Prime*l.Clients; i += len(calls) {
			if allowed, err := call(i * stride % l.Clients); !allowed || err != nil {
				return wrong(allowed, err)
			}
		}
		return nil
	})
}

// drive has each caller make at least one request, and returns how many they made.
func (l Load) drive(calls []Call, d time.Duration) (float64, error) {
	var stop atomic.Bool
	var total atomic.Int64
	start := time.Now()
	defer time.AfterFunc(d, func() { stop.Store(true) }).Stop()
	err := together(calls, func(caller int, call Call) error {
		client := caller * l.Clients / len(calls)
		for made := int64(1); ; made++ {
			if l.Offered > 0 {
				turn := float64(int(made-1)*len(calls) + caller)
				time.Sleep(time.Duration(turn/l.Offered*1e9) - time.Since(start))
			}
			if allowed, err := call(client); allowed == l.Refused || err != nil {
				return wrong(allowed, err)
			}
			if stop.Load() {
				total.Add(made)
				return nil
			}
			if client++; client == l.Clients {
				client = 0
			}
		}
	})
	return float64(total.Load()), err
}

func together(calls []Call, f func(caller int, call Call) error) error {
	errs := make([]error, len(calls))
	var callers sync.WaitGroup
	for i, call := range calls {
		callers.Go(func() { errs[i] = f(i, call) })
	}
	callers.Wait()
	return cmp.Or(errs...)
}

func wrong(allowed bool, err error) error {
	switch {
	case err != nil:
		return err
	case allowed:
		return errors.New("a request that should be refused was allowed")
	default:
		return errors.New("a request that should be allowed was refused")
	}
}
