//go:build !race

package dashboard_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/ops/dashboard"
)

func TestAllocsOfARefusal(t *testing.T) {
	s := newSite(t)
	s.send("api", secret, 2)
	if n := testing.AllocsPerRun(10, func() { s.send("api", secret, 100) }); n > 0 {
		t.Errorf("100 refusals of a tracked key allocate %v times", n)
	}

	s.do("block", `{"rule":"ip","all_keys":true,"confirm":true}`)
	keys := floodKeys()
	n := testing.AllocsPerRun(1, func() {
		for _, key := range keys {
			s.send("ip", key, 1)
		}
	})
	if each := n / float64(len(keys)); each > 0.1 {
		t.Errorf("a flood of new keys allocates %.2f times a refusal", each)
	}
}

func floodKeys() []string {
	keys := make([]string, 1<<16)
	for i := range keys {
		keys[i] = fmt.Sprintf("10.0.%d.%d", i>>8, i&255)
	}
	return keys
}

func BenchmarkRefusal(b *testing.B) {
	for _, keys := range [][]string{{secret}, floodKeys()} {
		for _, watched := range []bool{false, true} {
			b.Run(fmt.Sprintf("keys=%d/dashboard=%t", len(keys), watched), func(b *testing.B) {
				lim := core.New()
				p := lim.Policy(core.By("ip", keyfunc.IP(), core.PerHour(0)))
				if watched {
					dashboard.New(lim, anybody)
				}
				b.ReportAllocs()
				b.RunParallel(func(pb *testing.PB) {
					for i := 0; pb.Next(); i++ {
						if _, err := p.Allow(b.Context(), keys[i%len(keys)]); err != nil {
							b.Error(err)
						}
					}
				})
			})
		}
	}
}

// With a limit of 100, half of the requests are those of a key that is near it.
func BenchmarkAllowed(b *testing.B) {
	keys := floodKeys()
	for _, limit := range []int{1e9, 100} {
		for _, watched := range []bool{false, true} {
			b.Run(fmt.Sprintf("limit=%d/dashboard=%t", limit, watched), func(b *testing.B) {
				lim := core.New()
				p := lim.Policy(core.By("ip", keyfunc.IP(), core.FixedWindow(limit, 24*time.Hour)))
				if watched {
					dashboard.New(lim, anybody)
				}
				b.ReportAllocs()
				for i := 0; b.Loop(); i++ {
					if _, err := p.Allow(b.Context(), keys[i/100%len(keys)]); err != nil {
						b.Error(err)
					}
				}
			})
		}
	}
}
