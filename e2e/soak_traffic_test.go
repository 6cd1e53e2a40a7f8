package e2e

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"
)

const (
	soakWorkers = 6
	soakBurst   = 8

	soakShed = -1 // in place of a status: the overload rule may refuse anything on a busy machine
)

var soakUsers = []string{"ann", soakPaidUser, soakResetUser, soakExempt}

func soakRand(round, worker int) *rand.Rand {
	return rand.New(rand.NewPCG(uint64(round), uint64(worker)))
}

func soakPick[T any](rnd *rand.Rand, list ...T) T { return list[rnd.IntN(len(list))] }

type soakRequest struct {
	instance              *soakInstance
	route, user, behavior string
	cancelAfter           time.Duration // 0: never
}

// sendTraffic sends bursts until ctx ends. A burst races for one counter, on one
// instance or on all. With it go a user who is never seen again, the blocked
// user and a health check.
func (f *soakFleet) sendTraffic(ctx context.Context, rnd *rand.Rand) {
	var route, user string
	for i := 0; soakPause(ctx, 30*time.Millisecond); i++ {
		if i%2 == 0 { // the second burst meets the bans and open breakers of the first
			route, user = soakRoutes[f.bursts.Add(1)%int64(len(soakRoutes))], soakPick(rnd, soakUsers...)
		}
		targets := soakPick(rnd, f.instances, []*soakInstance{soakPick(rnd, f.instances...)})
		burst := []soakRequest{
			{instance: soakPick(rnd, f.instances...), route: route, user: fmt.Sprint("once-", rnd.Uint64())},
			{instance: soakPick(rnd, f.instances...), route: soakPick(rnd, "bucket", "healthz"), user: soakBlocked},
		}
		for range soakBurst {
			r := soakRequest{soakPick(rnd, targets...), route, user, soakPick(rnd, "", "", "", "", "", soakPanics, soakFails, soakHangs), 0}
			if rnd.IntN(10) == 0 {
				r.cancelAfter = time.Duration(soakPick(rnd, 1, 3, 10, 30)) * time.Millisecond
			}
			burst = append(burst, r)
		}
		var sending sync.WaitGroup
		for _, r := range burst {
			sending.Go(func() { f.checkAnswer(r, f.send(r)) })
		}
		sending.Wait()
	}
}

// send returns the status, soakShed, or 0 if there was no answer.
func (f *soakFleet) send(r soakRequest) int {
	f.requests.Add(1)
	patience := soakPatience
	if r.cancelAfter > 0 {
		patience = r.cancelAfter
	}
	ctx, cancel := context.WithTimeout(f.t.Context(), patience)
	defer cancel()
	req, _ := http.NewRequestWithContext(ctx, http.MethodGet, r.instance.url+"/"+r.route+"?"+r.behavior, nil)
	req.Header.Set(soakUserHeader, r.user)
	shed := r.instance.shed.Load()
	resp, err := f.transport.RoundTrip(req)
	if err != nil {
		return 0
	}
	defer resp.Body.Close()
	_, _ = io.Copy(io.Discard, resp.Body) // so that the connection is used again
	if resp.StatusCode == http.StatusServiceUnavailable && r.instance.shed.Load() > shed {
		return soakShed
	}
	return resp.StatusCode
}

// checkAnswer allows a 5xx only where the request or its rule asks for one.
func (f *soakFleet) checkAnswer(r soakRequest, status int) {
	switch {
	case status == 0 && r.cancelAfter > 0:
		f.saw("cancelled")
	case status == http.StatusServiceUnavailable && r.route == "strict":
		f.saw("failed closed")
	case status == http.StatusOK, status == soakShed,
		status == http.StatusTooManyRequests && r.route != "healthz",
		status == http.StatusUnauthorized && r.route == "login",
		status == http.StatusServiceUnavailable && r.route == "flaky",
		status == http.StatusInternalServerError && r.behavior == soakPanics,
		status == http.StatusBadGateway && r.behavior == soakFails:
	default:
		f.t.Errorf("%s: /%s?%s for %s got status %d", r.instance.name, r.route, r.behavior, r.user, status)
	}
}
