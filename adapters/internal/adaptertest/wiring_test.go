package adaptertest

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/adapters/chilimit"
	"github.com/weir/weir/adapters/echo5limit"
	"github.com/weir/weir/adapters/echolimit"
	"github.com/weir/weir/adapters/ginlimit"
	"github.com/weir/weir/adapters/httplimit"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

func TestWiringMistakesPanicWithTheFix(t *testing.T) {
	p := core.New().Policy(byIP(core.PerMinute(1)))
	for _, c := range []struct {
		want string
		wire func()
	}{
		{"core.New().Policy", func() { httplimit.New(nil) }},
		{"core.New().Policy", func() { chilimit.New(nil) }},
		{"core.New().Policy", func() { ginlimit.New(new(core.Policy)) }},
		{"core.New().Policy", func() { echolimit.New(nil) }},
		{"core.New().Policy", func() { echo5limit.New(nil) }},
		{"core.New().Policy", func() { httplimit.Transport(nil, nil) }},
		{`rule "default"`, func() { ginlimit.By(keyfunc.IP()) }},
		{"pass keyfunc.IP()", func() { httplimit.By(nil, core.PerMinute(1)) }},
		{"pass keyfunc.IP()", func() { chilimit.By(nil, core.PerMinute(1)) }},
		{"pass keyfunc.IP()", func() { ginlimit.By(nil, core.PerMinute(1)) }},
		{"pass keyfunc.IP()", func() { echolimit.By(nil, core.PerMinute(1)) }},
		{"pass keyfunc.IP()", func() { echo5limit.By(nil, core.PerMinute(1)) }},
		{"leave it out", func() { ginlimit.New(p, nil) }},
		{"leave it out", func() { httplimit.Transport(p, nil, nil) }},
		{"leave it out", func() { echolimit.WithRefusalHandler(nil) }},
		{"leave it out", func() { ginlimit.WithHeaderFunc(nil) }},
		{"leave it out", func() { httplimit.WithRouter(nil) }},
		{"give it a unit", func() { chilimit.WithJitter(5) }},
		{"got -1s", func() { httplimit.WithMaxPause(-time.Second) }},
		{"http.DefaultServeMux", func() { httplimit.New(p)(nil) }},
		{"http.DefaultServeMux", func() { httplimit.MuxRouter(nil) }},
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, c.want) {
					t.Errorf("panic %q, want it to hold %q", got, c.want)
				}
			}()
			c.wire()
		}()
	}
}

func TestAnAdapterLinksOnlyItsFramework(t *testing.T) {
	modules := map[string]string{
		"ginlimit": "gin-gonic/gin", "chilimit": "go-chi/chi", "echolimit": "echo/v4", "echo5limit": "echo/v5", "none": "go-redis",
	}
	for _, adapter := range []string{"ginlimit", "chilimit", "echolimit", "echo5limit", "httplimit"} {
		deps, err := exec.Command("go", "list", "-deps", "../../"+adapter).Output()
		if err != nil {
			t.Fatal(err)
		}
		for owner, module := range modules {
			if linked := strings.Contains(string(deps), module); linked != (owner == adapter) {
				t.Errorf("%s links %s: %v", adapter, module, linked)
			}
		}
	}
}
