package dashboard_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/internal/keytext"
)

var short = keytext.Shorten(secret)

func TestChanges(t *testing.T) {
	tests := []struct {
		name, call, body string
		rule, key        string // who then sends ten requests, after two before the change
		passed           int
		logged           string
	}{
		{"reset by handle", "reset", `{"rule":"api","handle":"HANDLE"}`, "api", secret, 1, "action=reset rule=api key=" + short},
		{"reset lifts a ban", "reset", `{"rule":"login","key":"SECRET"}`, "login", secret, 1, "action=reset rule=login key=" + short},
		{"reset one counter for all", "reset", `{"rule":"all"}`, "all", "", 3, "action=reset rule=all all_keys=true"},
		{"reset an address in another spelling", "reset", `{"rule":"ip","key":"[::ffff:203.0.113.7]:80"}`, "ip", "203.0.113.7", 2, "key=203.0.113.7"},
		{"override by handle", "override", `{"rule":"api","handle":"HANDLE","limits":["5 per hour"],"for":"1h"}`, "api", secret, 4, "key=" + short + " limits=[5/h] for=1h"},
		{"a handle on another rule", "override", `{"rule":"login","handle":"HANDLE","limits":["unlimited"]}`, "login", secret, 10, `limits=[unlimited] for="until cleared"`},
		{"override all keys", "override", `{"rule":"ip","all_keys":true,"limits":["9/h","6/min"],"confirm":true}`, "ip", "203.0.113.7", 6, "all_keys=true"},
		{"override a plan", "override", `{"rule":"api","plan":"pro","limits":["9/h"],"confirm":true}`, "api", secret, 0, "plan=pro"},
		{"block a range", "block", `{"rule":"ip","key":"2001:db8::1"}`, "ip", "2001:db8::/56", 0, "action=block rule=ip key=2001:db8::/56"},
		{"block everybody", "block", `{"rule":"all","confirm":true}`, "all", "", 0, "action=block rule=all all_keys=true"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			s := newSite(t)
			s.send("api", secret, 2)
			s.send(tt.rule, tt.key, 2)
			s.do(tt.call, strings.NewReplacer("HANDLE", s.rule("api").MostRefused[0].Handle, "SECRET", secret).Replace(tt.body))
			if got := s.send(tt.rule, tt.key, 10); got != tt.passed {
				t.Errorf("%d passed, want %d", got, tt.passed)
			}
			log := s.log.String()
			if !strings.Contains(log, tt.logged) || !strings.Contains(log, "remote=192.0.2.1:1234") || strings.Contains(log, secret) {
				t.Errorf("want %q and the remote address, and no whole key, in the log:\n%s", tt.logged, log)
			}
		})
	}
}

func TestBlockEnds(t *testing.T) {
	ends := map[string]func(*site){
		"by itself": func(*site) { time.Sleep(10 * time.Minute) },
		"by key":    func(s *site) { s.do("clear", `{"rule":"api","key":"`+secret+`"}`) },
		"by id": func(s *site) {
			s.do("clear", fmt.Sprintf(`{"id":%q}`, decode[overridePage](s.t, s.do("overrides", "")).Overrides[0].ID))
		},
	}
	for name, end := range ends {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newSite(t)
				s.do("block", `{"rule":"api","key":"`+secret+`","for":"10min"}`)
				if s.send("api", secret, 1) != 0 || s.send("api", "other", 1) != 1 {
					t.Fatal("the block must refuse its key and no other")
				}
				if o := s.rule("api").MostRefused[0].Override; o == nil || !o.Blocks {
					t.Errorf("the key's override is %+v, want its block", o)
				}
				end(s)
				if s.send("api", secret, 1) != 1 {
					t.Error("the key is still blocked")
				}
				if name != "by itself" && !strings.Contains(s.log.String(), "action=clear rule=api key="+short) {
					t.Errorf("not logged:\n%s", &s.log)
				}
			})
		})
	}
}

func TestClearSaysWhetherItFoundAnything(t *testing.T) {
	s := newSite(t)
	s.do("block", `{"rule":"all","confirm":true}`)
	for _, want := range []string{`"found":true`, `"found":false`} {
		if got := s.do("clear", `{"rule":"all"}`); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestBadInputChangesNothing(t *testing.T) {
	otherSite := newSite(t)
	otherSite.send("api", secret, 2)
	tests := []struct {
		call, body string
		status     int
		says       string
	}{
		{"stats", "", 404, "api/status"},
		{"reset", "", 405, "takes POST"},
		{"status", "{}", 405, "takes GET"},
		{"reset", "rule=api&key=" + secret, 400, "one JSON object"},
		{"reset", `{"rule":"all"} {}`, 400, "one JSON object"},
		{"reset", `{"` + secret + `":1}`, 400, "it takes rule, key, handle"},
		{"reset", `{"rule":"api","all_keys":true}`, 400, "it takes rule, key, handle"},
		{"reset", `{"rule":"api","key":"` + strings.Repeat("k", 64<<10) + `"}`, 413, "at most 65536 bytes"},
		{"reset", `{"rule":"` + secret + `","key":"api"}`, 404, `"ip" "api"`},
		{"reset", `null`, 400, `"rule" must be`},
		{"reset", `{"rule":"api","key":""}`, 400, "counts by key"},
		{"reset", `{"rule":"all","key":"alice"}`, 400, "no keys"},
		{"reset", `{"rule":"api","key":"a","handle":"b"}`, 400, "not both"},
		{"reset", `{"rule":"api","handle":"AAAA"}`, 410, "not from this instance"},
		{"reset", `{"rule":"api","handle":"` + otherSite.rule("api").MostRefused[0].Handle + `"}`, 410, "not from this instance"},
		{"block", `{"rule":"api","key":"` + short + `"}`, 400, "shortened"},
		{"block", `{"rule":"api","key":"","confirm":true}`, 400, "exactly one"},
		{"block", `{"rule":"api","key":"a","all_keys":true,"confirm":true}`, 400, "exactly one"},
		{"block", `{"rule":"api","all_keys":true}`, 409, `"confirm":true`},
		{"block", `{"rule":"api","plan":"pro"}`, 409, `"confirm":true`},
		{"block", `{"rule":"all"}`, 409, `"confirm":true`},
		{"block", `{"rule":"all","key":"(all)"}`, 409, `"confirm":true`},
		{"block", `{"rule":"trial","key":"a"}`, 409, "dry run"},
		{"block", `{"rule":"ip","plan":"pro","confirm":true}`, 400, "no plans"},
		{"block", `{"rule":"api","key":"a","for":"0s"}`, 400, "more than 0"},
		{"block", `{"rule":"api","key":"a","for":"10"}`, 400, "not a span"},
		{"block", `{"rule":"api","key":"a","for":10}`, 400, `"for" has the wrong type`},
		{"override", `{"rule":"api","all_keys":true,"limits":["0/s"]}`, 409, `"confirm":true`},
		{"override", `{"rule":"api","key":"a"}`, 400, `give "limits"`},
		{"override", `{"rule":"api","key":"a","limits":["1,000/min"]}`, 400, "digits alone"},
		{"override", `{"rule":"api","key":"a","limits":["1/min","2/min"]}`, 400, "keep the lower"},
		{"override", `{"rule":"api","all_keys":true,"limits":["1/min","2/min"]}`, 400, "keep the lower"},
		{"block", `{"rule":"ip","key":"127.0.0.256"}`, 400, "write the key like"},
		{"clear", `{"id":"api/all"}`, 404, "no override"},
		{"clear", `{"id":"api/all","rule":"ip"}`, 400, "by itself"},
		{"overrides?count=1001", "", 400, "from 0 to 1000"},
		{"overrides?offset=-1", "", 400, "whole number"},
		{"overrides?rule=apj", "", 404, `"rule" must be`},
	}
	s := newSite(t)
	for _, tt := range tests {
		w := s.call(tt.call, tt.body)
		says := decode[struct{ Error string }](t, w.Body.String()).Error
		if w.Code != tt.status || !strings.Contains(says, tt.says) {
			t.Errorf("%s %.80s: got %d %q, want %d %q", tt.call, tt.body, w.Code, says, tt.status, tt.says)
		}
	}
	if len(s.lim.Overrides()) > 0 || s.log.Len() > 0 {
		t.Errorf("overrides: %v; log: %s", s.lim.Overrides(), &s.log)
	}
}

func FuzzBody(f *testing.F) {
	f.Add(`{"rule":"api","key":"a","limits":["1/s"],"for":"1h"}`)
	f.Add(`{"rule":"all","handle":"AAAAAAAAAAAAAAAAAAAAAAAA"}`)
	f.Add(`{"id":"all/all","revision":"0"}`)
	f.Fuzz(func(t *testing.T, body string) {
		synctest.Test(t, func(t *testing.T) {
			s := newSite(t)
			for _, name := range []string{"lookup", "reset", "override", "block", "clear"} {
				w := s.call(name, body)
				says := decode[struct{ Error string }](t, w.Body.String()).Error
				if w.Code >= 500 || (w.Code == http.StatusOK) != (says == "") {
					t.Errorf("%s: %d %s", name, w.Code, w.Body)
				}
			}
		})
	})
}
