package main

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"
)

func TestGuessesForOneAccountFromManyAddresses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "")
		spellings := []string{"user0", " USER0", "User0@shop.example"}
		got := together(50, func(i int) *httptest.ResponseRecorder { return r.login(i, spellings[i%3], "wrong") })
		if want := map[int]int{401: 5, 429: 45}; !maps.Equal(got, want) {
			t.Errorf("statuses %v, want %v", got, want)
		}
		r.want("another account", r.login(0, "user1", "right"), http.StatusOK)
		time.Sleep(15 * time.Minute)
		r.want("the owner, later", r.login(0, "user0@shop.example", "right"), http.StatusOK)
	})
}

func TestGuessesForManyAccountsBanTheAddress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "")
		for i := range 20 {
			r.want("a guess", r.login(7, user(i), "wrong"), http.StatusUnauthorized)
		}
		time.Sleep(30 * time.Minute)
		r.want("one guess too many", r.login(7, "user20", "wrong"), http.StatusTooManyRequests)
		r.want("another address", r.login(8, "user20", "right"), http.StatusOK)
		time.Sleep(45 * time.Minute)
		r.want("after the window, in the ban", r.login(7, "user20", "right"), http.StatusTooManyRequests)
		time.Sleep(15 * time.Minute)
		r.want("after the ban", r.login(7, "user20", "right"), http.StatusOK)
	})
}

func TestCorrectLoginsAreFree(t *testing.T) {
	r := newRig(t, "")
	for range 30 {
		r.want("a login", r.login(7, "user0", "right"), http.StatusOK)
	}
}

func TestLimitsFollowTheFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "")
		for _, step := range []struct{ file, want string }{
			{"", "600"},
			{"rules: {pages: {limits: [7/min]}}\n...\n", "7"},
			{"rules: {pages: {limits: [lots]}}\n...\n", "7"},
			{"rules: {}\n...\n", "300"},
		} {
			if step.file != "" {
				r.writeLimits(step.file)
				time.Sleep(2 * time.Second)
				synctest.Wait()
			}
			if got := r.send(httptest.NewRequest(http.MethodGet, "/", nil)).Header().Get("X-RateLimit-Limit"); got != step.want {
				t.Errorf("after %q the limit is %q, want %s", step.file, got, step.want)
			}
		}
	})
}
