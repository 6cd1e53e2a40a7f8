package keyfunc_test

import (
	"encoding/json"
	"fmt"
	"math/big"
	"testing"

	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/keyfunc"
)

type (
	userNumber uint16
	secret     string
	uuid       [2]byte
	account    struct{ name string }
)

func (secret) String() string { return "redacted" }
func (u uuid) String() string { return fmt.Sprintf("%x", u[:]) }

func TestUser(t *testing.T) {
	cycle := map[string]any{}
	cycle["sub"] = cycle
	for i, c := range []struct {
		value      any
		want       string
		unreadable bool
	}{
		{value: "alice", want: "alice"},
		{value: new("alice"), want: "alice"},
		{value: secret("alice"), want: "alice"},
		{value: -7, want: "-7"},
		{value: userNumber(7), want: "7"},
		{value: uuid{1, 2}, want: "0102"},
		{value: &uuid{1, 2}, want: "0102"},
		{value: big.NewInt(7), want: "7"},
		{value: map[string]any{"sub": json.Number("7")}, want: "7"},
		{value: nil},
		{value: (*uuid)(nil)},
		{value: &account{"alice"}, unreadable: true},
		{value: true, unreadable: true},
		{value: cycle, unreadable: true},
	} {
		s := &request.State{HTTP: holding(c.value)}
		if got := keyfunc.User(userKey{})(view(s)); got != c.want || (s.Mistake != nil) != c.unreadable {
			t.Errorf("case %d, %T: got %q and mistake %v, want %q and %v", i, c.value, got, s.Mistake, c.want, c.unreadable)
		}
	}
}

func TestValue(t *testing.T) {
	f := keyfunc.Value(userKey{}, func(a *account) string { return a.name })
	for _, c := range []struct {
		value   any
		want    string
		mistake bool
	}{
		{&account{"acme"}, "acme", false},
		{nil, "", false},
		{(*account)(nil), "", false},
		{account{"acme"}, "", true},
	} {
		s := &request.State{HTTP: holding(c.value)}
		if got := f(view(s)); got != c.want || (s.Mistake != nil) != c.mistake {
			t.Errorf("%#v: got %q and mistake %v, want %q and %v", c.value, got, s.Mistake, c.want, c.mistake)
		}
	}
}
