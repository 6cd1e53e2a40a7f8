package core_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

func TestAnOverrideComesBackFromUnderABlock(t *testing.T) {
	type step func(*core.Limiter, core.Override) error
	set := func(n int, span time.Duration) step {
		return func(lim *core.Limiter, o core.Override) error {
			o.Limits, o.For = []core.Limit{core.PerMinute(n)}, span
			return lim.Override(t.Context(), o)
		}
	}
	lift := func(lim *core.Limiter, o core.Override) error { return lim.ClearOverride(t.Context(), o) }
	wait := func(*core.Limiter, core.Override) error { time.Sleep(5 * time.Minute); return nil }
	const short, long = 5 * time.Minute, 8 * time.Minute
	tests := map[string]struct {
		steps []step
		want  string // the limit after each
	}{
		"lifted":              {[]step{set(500, 0), set(0, short), lift, lift}, "[500 0 500 3]"},
		"ended":               {[]step{set(500, 0), set(0, short), wait, wait, lift}, "[500 0 500 500 3]"},
		"without an end":      {[]step{set(500, 0), set(0, 0), wait, lift}, "[500 0 0 500]"},
		"blocked twice":       {[]step{set(500, 0), set(0, short), set(0, long), wait, lift}, "[500 0 0 0 500]"},
		"keeps its own end":   {[]step{set(500, long), set(0, short), wait, wait}, "[500 0 500 3]"},
		"ends under it":       {[]step{set(500, short), set(0, long), wait, wait}, "[500 0 0 3]"},
		"replaced while away": {[]step{set(500, 0), set(0, short), set(7, long), wait, wait}, "[500 0 7 7 3]"},
	}
	for name, tt := range tests {
		for _, whom := range []core.Override{{Rule: "api", Key: "acme"}, {Rule: "api", AllKeys: true}} {
			synctest.Test(t, func(t *testing.T) {
				lim := core.New()
				p := lim.Policy(core.By("api", keyfunc.Given(), core.PerMinute(3)))
				var got []int
				for _, step := range tt.steps {
					if err := step(lim, whom); err != nil {
						t.Fatal(err)
					}
					d, _ := p.Peek(t.Context(), "acme")
					got = append(got, d.Limit)
				}
				if fmt.Sprint(got) != tt.want {
					t.Errorf("%s, all keys %t: got %v, want %s", name, whom.AllKeys, got, tt.want)
				}
			})
		}
	}
}
