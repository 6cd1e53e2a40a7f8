package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"
)

func words(n int) string { return strings.Repeat("word ", n) }

func prompt(n int) string { return `{"prompt":"` + words(n) + `"}` }

// eventually allows for a settlement, which may reach Redis after the response has left.
func eventually(t *testing.T, what func() string, ok func() bool) {
	t.Helper()
	for start := time.Now(); !ok(); time.Sleep(100 * time.Millisecond) {
		if time.Since(start) > 20*time.Second {
			t.Fatal(what())
		}
	}
}

func (c caller) left() (requests, tokens int) {
	c.t.Helper()
	var usage map[string]allowance
	check(c.t, json.Unmarshal([]byte(c.send("GET /v1/usage", "").body), &usage))
	return usage["requests"].Remaining, usage["tokens"].Remaining
}

func (c caller) awaitUsage(requests, tokens int) {
	c.t.Helper()
	var r, n int
	eventually(c.t, func() string {
		return fmt.Sprintf("%d requests and %d tokens are left, want %d and %d", r, n, requests, tokens)
	},
		func() bool { r, n = c.left(); return r == requests && n == tokens })
}

func TestInstancesShareEachOrganisationsAndEachKeysLimit(t *testing.T) {
	f := startFleet(t)
	for _, tt := range []struct {
		org, key string
		want     int
	}{
		{"startup", "a", 10},
		{"startup", "b", 0},
		{"acme", "a", 60},
		{"acme", "a", 0}, // a new token is the same key
		{"acme", "b", 60},
		{"acme", "c", 60},
		{"acme", "d", 20},
	} {
		passed, refusal := f.customer(t, tt.org, tt.key).untilRefused("GET /v1/models", "", http.StatusOK)
		if passed != tt.want || refusal.header.Get("Retry-After") == "" || strings.Contains(refusal.body, "quota") {
			t.Errorf("%s's key %s: %d passed, want %d; then %v", tt.org, tt.key, passed, tt.want, refusal)
		}
	}
}

func TestTokensRunOutAndAreToppedUp(t *testing.T) {
	f := startFleet(t)
	c := f.customer(t, "startup", "a")
	var last reply
	for _, step := range []struct {
		body                     string
		status, requests, tokens int
	}{
		{prompt(3), http.StatusOK, 9, 997},
		{`not JSON`, http.StatusBadRequest, 8, 997},
		{prompt(300), http.StatusOK, 7, 797},
		{prompt(300), http.StatusOK, 6, 597},
		{prompt(300), http.StatusOK, 5, 397},
		{prompt(300), http.StatusOK, 4, 197},
		{prompt(300), http.StatusTooManyRequests, 4, 197}, // and no request is used up
	} {
		if last = c.send("POST /v1/complete", step.body); last.status != step.status {
			t.Fatalf("got %v, want status %d", last, step.status)
		}
		c.awaitUsage(step.requests, step.tokens)
	}
	if !strings.Contains(last.body, `"reason":"quota used up"`) || last.header.Get("X-RateLimit-Remaining-Tokens") != "197" {
		t.Errorf("the refusal: %v", last)
	}
	if r := c.send("GET /v1/models", ""); r.status != http.StatusOK {
		t.Errorf("a route that needs no tokens: %v", r)
	}

	provider := f.customer(t, "", "provider", "-payments")
	for _, payment := range []struct {
		from   caller
		body   string
		status int
	}{
		{c, `{"id":"mine","org":"startup","tokens":9999}`, http.StatusForbidden},
		{provider, `{"id":"pay_0","org":"startup","tokens":-1}`, http.StatusBadRequest},
		{provider, `{"org":"startup","tokens":1}`, http.StatusBadRequest},
		{provider, `{"id":"pay_1","org":"startup","tokens":500}`, http.StatusNoContent},
		{provider, `{"id":"pay_1","org":"startup","tokens":500}`, http.StatusNoContent},
	} {
		if r := payment.from.send("POST /payments", payment.body); r.status != payment.status {
			t.Errorf("%s: got %v, want status %d", payment.body, r, payment.status)
		}
	}
	c.awaitUsage(3, 697)
	eventually(t, func() string { return "still refused" }, func() bool { // the other instance hears of it a moment later
		return c.send("POST /v1/complete", prompt(10)).status == http.StatusOK
	})
	c.awaitUsage(2, 687)

	warnings := func() int { return strings.Count(f.log.String(), "startup has used 80% of its tokens") }
	if eventually(t, f.log.String, func() bool { return warnings() > 0 }); warnings() != 1 {
		t.Errorf("%d warnings, want one for the fleet", warnings())
	}
}

func TestHeadersShowBothUnitsAndTheBillingDay(t *testing.T) {
	r := startFleet(t).customer(t, "acme", "a").send("POST /v1/complete", `{"prompt":"one two three"}`)
	if r.body != "three two one \n" {
		t.Errorf("got %v", r)
	}
	for name, want := range map[string]int{"Limit": 60, "Limit-Requests": 60, "Remaining-Requests": 59, "Limit-Tokens": 100_000, "Remaining-Tokens": 100_000 - maxTokens} {
		if got := r.header.Get("X-RateLimit-" + name); got != strconv.Itoa(want) {
			t.Errorf("%s is %q, want %d", name, got, want)
		}
	}
	wait, err := time.ParseDuration(r.header.Get("X-RateLimit-Reset-Tokens"))
	check(t, err)
	if end := time.Now().Add(wait).Round(time.Hour).In(berlin); end.Day() != 17 || end.Hour() != 0 {
		t.Errorf("the tokens return at %v, want midnight on the 17th", end)
	}
}

func TestAStreamIsBilledWhenItsClientLeaves(t *testing.T) {
	c := startFleet(t, "-per-token", "200ms").customer(t, "startup", "a")
	resp := c.open("POST /v1/complete", prompt(maxTokens))
	stream := bufio.NewReader(resp.Body)
	for range 3 {
		_, err := stream.ReadString(' ')
		check(t, err)
	}
	resp.Body.Close()
	var tokens int
	eventually(t, func() string { return "the estimate stands" }, func() bool { _, tokens = c.left(); return tokens != 1000-maxTokens })
	if billed := 1000 - tokens; billed < 3 || billed > maxTokens/2 {
		t.Errorf("%d tokens are billed, want 3 or a few more", billed)
	}
}

func TestTheWorkerUsesTheSamePlans(t *testing.T) {
	f := startFleet(t)
	work := func(org, prompts string) (out, logged string, err error) {
		cmd := program("-work", "-org", org, "-redis", f.redis.Addr, "-timeout", "5s", "-per-token", "0")
		var stdout, stderr strings.Builder
		cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(prompts), &stdout, &stderr
		err = cmd.Run()
		return stdout.String(), stderr.String(), err
	}
	if out, logged, err := work("acme", "one two\nthree\n"); err != nil || out != "two one \nthree \n" {
		t.Errorf("got %q, %v: %s", out, err, logged)
	}
	f.customer(t, "acme", "a").awaitUsage(198, 99_997)

	_, logged, err := work("startup", strings.Repeat(words(maxTokens)+"\n", 6))
	if err == nil || !strings.Contains(logged, "quota used up") || !strings.Contains(logged, "startup has used 80%") {
		t.Errorf("past the quota: %v: %s", err, logged)
	}
	f.customer(t, "startup", "a").awaitUsage(5, 0)
}
