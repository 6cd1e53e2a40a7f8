package interop

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"github.com/weir/weir/adapters/httplimit"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

type (
	userKey   struct{}
	ownClaims struct{ *jwt.RegisteredClaims }
)

func (ownClaims) String() string { return "all the claims" }

func holding(v any) *http.Request {
	return httptest.NewRequestWithContext(context.WithValue(context.Background(), userKey{}, v), http.MethodGet, "/", nil)
}

func token(c jwt.Claims) *jwt.Token { return jwt.NewWithClaims(jwt.SigningMethodHS256, c) }

func TestUserReadsGolangJWT(t *testing.T) {
	registered := &jwt.RegisteredClaims{Subject: "alice"}
	for i, c := range []struct {
		value      any
		want       string
		unreadable bool
	}{
		{value: registered, want: "alice"},
		{value: ownClaims{registered}, want: "alice"},
		{value: token(registered), want: "alice"},
		{value: token(jwt.MapClaims{"sub": "alice"}), want: "alice"},
		{value: token(&jwt.MapClaims{"sub": 123456789012.0}), want: "123456789012"},
		{value: (*jwt.Token)(nil)},
		{value: token(nil)},
		{value: token((*ownClaims)(nil))},
		{value: token(jwt.MapClaims{})},
		{value: ownClaims{}, unreadable: true},
	} {
		user, r := keyfunc.User(userKey{}), holding(c.value)
		if got := user(keyfunc.NewRequest(r, nil)); got != c.want {
			t.Errorf("case %d, %T: got %q, want %q", i, c.value, got, c.want)
		}

		var log strings.Builder
		lim := core.New(core.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
		httplimit.New(lim.Policy(core.By("user", user, core.PerMinute(1))))(http.NotFoundHandler()).ServeHTTP(httptest.NewRecorder(), r)
		if strings.Contains(log.String(), "keyfunc.Value") != c.unreadable {
			t.Errorf("case %d, %T: logged %q; want advice to use keyfunc.Value: %v", i, c.value, &log, c.unreadable)
		}
	}
}

func TestAllocationsOfAToken(t *testing.T) {
	user, r := keyfunc.User(userKey{}), keyfunc.NewRequest(holding(token(jwt.MapClaims{"sub": "alice"})), nil)
	if got := testing.AllocsPerRun(100, func() { user(r) }); got > 0 {
		t.Errorf("%v allocations, want none", got)
	}
}
