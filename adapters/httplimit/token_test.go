package httplimit_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	"github.com/weir/weir/adapters/httplimit"
	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/store/redisstore"
)

func TestTransportPausesOnlyTheRefusedTokenOnEveryInstance(t *testing.T) {
	github := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-RateLimit-Remaining", "9")
		w.Header().Set("X-RateLimit-Reset", strconv.FormatInt(time.Now().Add(time.Hour).Unix(), 10))
		switch r.Header.Get("Authorization") {
		case "spent":
			w.Header().Set("X-RateLimit-Remaining", "0")
			w.WriteHeader(http.StatusForbidden)
		case "forbidden":
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer github.Close()
	redis := redistest.Start(t).Client()
	var instances [2]http.RoundTripper
	for i := range instances {
		lim := core.New(core.WithStore(redisstore.New(redis, "calls")), core.WithTimeout(30*time.Second), core.WithLogger(slog.New(slog.DiscardHandler)))
		defer lim.Close()
		p := lim.Policy(core.By("token", keyfunc.Header("Authorization"), core.PerMinute(100)))
		instances[i] = httplimit.Transport(p, github.Client().Transport, httplimit.WithMaxPause(10*time.Minute))
	}
	for _, step := range []struct {
		instance int
		token    string
		status   int // 0: paused
	}{
		{0, "spent", 403}, {0, "forbidden", 403},
		{0, "spent", 0}, {1, "spent", 0},
		{0, "fresh", 200}, {1, "fresh", 200}, {1, "forbidden", 403},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		r, _ := http.NewRequestWithContext(ctx, http.MethodGet, github.URL, nil)
		r.Header.Set("Authorization", step.token)
		status := 0
		if resp, err := instances[step.instance].RoundTrip(r); err == nil {
			status = resp.StatusCode
			resp.Body.Close()
		} else if refused, ok := errors.AsType[*core.RefusedError](err); !ok || refused.Decision.RetryAfter > 10*time.Minute {
			t.Errorf("%+v: %v", step, err)
		}
		if cancel(); status != step.status {
			t.Errorf("%+v: got status %d", step, status)
		}
	}
}
