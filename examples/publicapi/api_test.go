package main

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
)

// untilRefused sends a request until it gets 429, and counts those before.
func (c caller) untilRefused(route, body string, status int) (int, reply) {
	c.t.Helper()
	for n := range 5000 {
		switch r := c.send(route, body); r.status {
		case status:
		case http.StatusTooManyRequests:
			return n, r
		default:
			c.t.Fatalf("%s: got %d %s, want %d", route, r.status, r.body, status)
		}
	}
	c.t.Fatalf("%s is never refused", route)
	return 0, reply{}
}

// awaitUsage allows for a refund, which may reach Redis after the response has left.
func (c caller) awaitUsage(requests, tokens int) {
	c.t.Helper()
	want := fmt.Sprintf(`{"requests":{"limit":"10/min","remaining":%d},"tokens":{"limit":"1000/h","remaining":%d}}`, requests, tokens)
	var got string
	for range 40 {
		if got = c.send("GET /v1/usage", "").body; got == want {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
	c.t.Fatalf("usage is %s, want %s", got, want)
}

func TestInstancesShareEachPlan(t *testing.T) {
	f := startFleet(t)
	for _, tt := range []struct {
		user, plan string
		want       int
	}{
		{"alice", "free", 10},
		{"bob", "no such plan", 10},
		{"carol", "pro", 200},
		{"alice", "free", 0}, // a new token is the same user
	} {
		passed, refusal := f.customer(t, tt.user, tt.plan).untilRefused("GET /v1/models", "", http.StatusOK)
		if passed != tt.want || refusal.header.Get("Retry-After") == "" {
			t.Errorf("%s: %d passed, want %d; then %v", tt.user, passed, tt.want, refusal)
		}
	}
}

func TestCompletionsAreMeteredInTokens(t *testing.T) {
	alice := startFleet(t).customer(t, "alice", "free")
	long := `{"prompt":"` + strings.Repeat("word ", 300) + `"}`
	for _, step := range []struct {
		body                     string
		status, requests, tokens int
	}{
		{`{"prompt":"one two three"}`, http.StatusOK, 9, 997},
		{`not JSON`, http.StatusBadRequest, 8, 997},
		{long, http.StatusOK, 7, 797},
		{long, http.StatusOK, 6, 597},
		{long, http.StatusOK, 5, 397},
		{long, http.StatusOK, 4, 197},
		{long, http.StatusTooManyRequests, 4, 197}, // and no request is used up
	} {
		if r := alice.send("POST /v1/complete", step.body); r.status != step.status {
			t.Fatalf("got %v, want status %d", r, step.status)
		}
		alice.awaitUsage(step.requests, step.tokens)
	}
	if r := alice.send("GET /v1/models", ""); r.status != http.StatusOK {
		t.Errorf("a route that needs no tokens: %v", r)
	}
}

func TestStrangersAreLimitedByTheirTrueAddress(t *testing.T) {
	f := startFleet(t)
	stranger := f.stranger(t, "127.0.0.2")
	for i := range 301 {
		want := http.StatusUnauthorized
		if i == 300 {
			want = http.StatusTooManyRequests
		}
		stranger.header.Set("X-Forwarded-For", fmt.Sprintf("203.0.113.%d", i%256))
		if r := stranger.send("GET /v1/models", ""); r.status != want {
			t.Fatalf("request %d: got %v, want status %d", i+1, r, want)
		}
	}
	if r := f.stranger(t, "127.0.0.3").send("GET /v1/models", ""); r.status != http.StatusUnauthorized {
		t.Errorf("another address: %v", r)
	}
}

func TestNginxStopsAFlood(t *testing.T) {
	flood := caller{t, startFleet(t).url, nil, &http.Client{}}
	start := time.Now()
	passed, refusal := flood.untilRefused("GET /healthz", "", http.StatusOK) // weir does not limit it
	if most := 402 + int(20*time.Since(start).Seconds()); passed < 400 || passed > most {
		t.Errorf("%d passed, want 400 to %d", passed, most)
	}
	if refusal.header.Get("Retry-After") != "1" || refusal.header.Get("Content-Type") != "application/problem+json" {
		t.Errorf("the refusal is unlike weir's: %v", refusal)
	}
}

func TestTheFleetKeepsTheLimitWithoutRedis(t *testing.T) {
	f := startFleet(t)
	f.redis.Kill()
	if passed, _ := f.customer(t, "alice", "free").untilRefused("GET /v1/models", "", http.StatusOK); passed != 10 {
		t.Errorf("%d passed, want 5 on each of the two instances", passed)
	}
}

func TestDocsShowTheConfigurationThatRuns(t *testing.T) {
	page, err := os.ReadFile("../../docs/layers.md")
	check(t, err)
	conf, err := os.ReadFile("nginx.conf")
	check(t, err)
	block := regexp.MustCompile("(?s)```nginx\n(.*?)```").FindSubmatch(page)
	words := func(text []byte) string { return strings.Join(strings.Fields(string(text)), " ") }
	if block == nil || !strings.Contains(words(conf), words(block[1])) {
		t.Error("docs/layers.md does not show an excerpt of nginx.conf")
	}
}
