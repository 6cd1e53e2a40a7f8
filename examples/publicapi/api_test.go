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
	start := time.Now()
	f.redis.Kill()
	passed, _ := f.customer(t, "startup", "a").untilRefused("GET /v1/models", "", http.StatusOK)
	if atPace := int(time.Since(start) * 10 / time.Minute); passed < 10 || passed > 2*(5+atPace) {
		t.Errorf("%d passed, want 5 and up to %d more on each of the two instances", passed, atPace)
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
