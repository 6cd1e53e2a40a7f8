package core_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

func limits(list ...core.Limit) []core.Limit { return list }

// keyed returns a rule for direct calls.
func keyed(name string, list ...core.Limit) core.Rule {
	return core.By(name, keyfunc.Given(), list...)
}

func banning(r core.Rule, ban time.Duration) core.Rule {
	r.Ban = ban
	return r
}

func settling(r core.Rule, settle func(core.Outcome) int) core.Rule {
	r.Settle = settle
	return r
}

func failing(r core.Rule, f core.Failure) core.Rule {
	r.Failure = f
	return r
}

func scoped(r core.Rule, s core.Scope) core.Rule {
	r.Scope = s
	return r
}

func dry(r core.Rule) core.Rule {
	r.DryRun = true
	return r
}

func hidden(r core.Rule) core.Rule {
	r.Hidden = true
	return r
}

// get returns a request for a path, with headers given as name and value.
func get(path string, headers ...string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, path, http.NoBody)
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	return r
}

func from(remoteAddr string) *http.Request {
	r := get("/")
	r.RemoteAddr = remoteAddr
	return r
}

func within(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

func allow(t *testing.T, p *core.Policy, key string) core.Decision {
	t.Helper()
	return allowN(t, p, key, 1)
}

func allowN(t *testing.T, p *core.Policy, key string, n int) core.Decision {
	t.Helper()
	d, err := p.AllowN(t.Context(), key, n)
	must(t, err)
	return d
}

func peek(t *testing.T, p *core.Policy, key string) core.Decision {
	t.Helper()
	d, err := p.Peek(t.Context(), key)
	must(t, err)
	return d
}

func admit(t *testing.T, p *core.Policy, r *http.Request) core.Admission {
	t.Helper()
	var adm core.Admission
	err := p.Admit(r, nil, &adm)
	must(t, err)
	return adm
}

// wantOnly checks that an admission has nothing but a decision.
func wantOnly(t *testing.T, what string, got core.Admission, want core.Decision) {
	t.Helper()
	if !reflect.DeepEqual(got, core.Admission{Decision: want}) {
		t.Errorf("%s: got %+v, want only %+v", what, got, want)
	}
}

// acquire keeps the ticket from being collected, which would end it.
func acquire(t *testing.T, p *core.Policy, c core.Call) *core.Ticket {
	t.Helper()
	ticket, err := p.Acquire(t.Context(), c)
	must(t, err)
	t.Cleanup(func() { runtime.KeepAlive(ticket) })
	return ticket
}

// passes returns how many of n calls are allowed.
func passes(t *testing.T, p *core.Policy, key string, n int) (allowed int) {
	t.Helper()
	for range n {
		if allow(t, p, key).Allowed {
			allowed++
		}
	}
	return allowed
}

// left returns what a key has left of a rule's first limit.
func left(t *testing.T, lim *core.Limiter, rule, key string) int {
	t.Helper()
	list, err := lim.Lookup(t.Context(), rule, key, "")
	must(t, err)
	return list[0].Remaining
}

func reset(t *testing.T, lim *core.Limiter, rule, key string) (found bool) {
	t.Helper()
	found, err := lim.Reset(t.Context(), rule, key)
	must(t, err)
	return found
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func wantIs(t *testing.T, err, target error) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Errorf("got error %v, want %v", err, target)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

// reasonIn returns why err refuses, or 0.
func reasonIn(err error) core.Reason {
	if refused, ok := errors.AsType[*core.RefusedError](err); ok {
		return refused.Decision.Reason
	}
	return 0
}

func panicOf(f func()) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("%v", v)
		}
	}()
	f()
	return nil
}
