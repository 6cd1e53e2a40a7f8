package limitfile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

func TestAnEntryThatCanNeverApplyIsRefused(t *testing.T) {
	user := keyfunc.Header("X-User")
	for _, c := range []struct {
		key        keyfunc.Func
		name, want string
	}{
		{keyfunc.First(user, keyfunc.Header("X-API-Key")), secret, "1:"},
		{keyfunc.Join(user, keyfunc.IP()), secret, "|"},
		{keyfunc.IP(), "127.0.0.256", "203.0.113.7"},
		{keyfunc.IP(), "10.0.0.0/8", "give one address"},
		{keyfunc.IP(), secret, "203.0.113.7"},
		{user, `""`, "(empty)"},
	} {
		s := newService(t)
		s.lim.Policy(core.By("r", c.key, core.PerSecond(1)))
		err := fmt.Sprint(s.load(fmt.Sprintf("rules:\n  r:\n    keys:\n      # blocked\n      %s: 0/s\n", c.name)))
		if !strings.Contains(err, s.path+`:5: rule "r": `) || !strings.Contains(err, c.want) || strings.Contains(err, secret[:12]) {
			t.Errorf("%s gives %v, want line 5 and %q", c.name, err, c.want)
		}
	}
}
