package overload_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/weir/weir/adapters/httplimit"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/match"
	"github.com/weir/weir/ops/overload"
)

func ExampleRule() {
	priority := func(r keyfunc.Request) int {
		if r.Route() == "/checkout" {
			return 1
		}
		return 0
	}
	policy := core.New().Policy(
		overload.Rule("load", overload.WithPriority(priority), overload.WithKey(keyfunc.IP())),
		core.By("ip", keyfunc.IP(), core.PerMinute(600)),
	).Except(match.Path("/healthz"))

	mux := http.NewServeMux()
	mux.HandleFunc("POST /checkout", func(http.ResponseWriter, *http.Request) {})
	handler := httplimit.New(policy)(mux)

	w := httptest.NewRecorder()
	handler.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/checkout", nil))
	fmt.Println(w.Code)
	// Output: 200
}

func ExampleWatch() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	lim := core.New()
	policy := lim.Policy(core.Rule{
		Name:   "load",
		Scope:  core.Instance,
		Limits: []core.Limit{core.TokenBucket(2000, time.Second, 100)},
	})
	if err := overload.Watch(ctx, lim, "load", overload.CPU()); err != nil {
		log.Panic(err)
	}

	d, _ := policy.Allow(ctx, "")
	fmt.Println(d.Allowed)
	// Output: true
}

// Any figure that rises with load can be the signal.
func ExampleWatch_queue() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	lim := core.New()
	lim.Policy(core.Rule{Name: "load", Scope: core.Instance, Limits: []core.Limit{core.TokenBucket(2000, time.Second, 100)}})
	jobs := make(chan int, 1000)
	for i := range cap(jobs) {
		jobs <- i
	}

	waiting := func() float64 { return float64(len(jobs)) }
	err := overload.Watch(ctx, lim, "load", waiting,
		overload.WithThreshold(500), overload.WithFloor(0.25), overload.WithInterval(50*time.Millisecond))
	if err != nil {
		log.Panic(err)
	}

	for lim.Stats().Rules[0].Scale > 0.25 {
		time.Sleep(10 * time.Millisecond)
	}
	fmt.Println(lim.Stats().Rules[0].Scale)
	// Output: 0.25
}
