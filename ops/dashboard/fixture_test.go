package dashboard_test

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/ops/dashboard"
)

const secret = "ak_prod_a-made-up-api-key-0123456"

func anybody(*http.Request) bool { return true }

// A site is a limiter with a rule of each kind, and its dashboard.
type site struct {
	t        *testing.T
	lim      *core.Limiter
	handler  http.Handler
	policies map[string]*core.Policy
	log      bytes.Buffer
}

func newSite(t *testing.T, opts ...core.Option) *site {
	s := &site{t: t, policies: map[string]*core.Policy{}}
	s.lim = core.New(append([]core.Option{core.WithLogger(slog.New(slog.NewTextHandler(&s.log, nil)))}, opts...)...)
	s.handler = dashboard.New(s.lim, anybody)
	s.declare([]core.Rule{
		core.By("ip", keyfunc.IP(), core.PerHour(2)),
		{Name: "api", Key: keyfunc.Given(), Limits: []core.Limit{core.PerHour(1)}, Plans: map[string][]core.Limit{"pro": {core.PerHour(5)}}},
		{Name: "login", Key: keyfunc.Given(), Limits: []core.Limit{core.PerHour(1)}, Ban: 2 * time.Hour},
		{Name: "trial", Key: keyfunc.Given(), Limits: []core.Limit{core.PerHour(1)}, DryRun: true},
		core.Global("all", core.PerHour(3)),
	}...)
	return s
}

func (s *site) declare(rules ...core.Rule) {
	for _, rule := range rules {
		s.policies[rule.Name] = s.lim.Policy(rule)
	}
}

// send makes n requests and returns how many passed.
func (s *site) send(rule, key string, n int) (passed int) {
	for range n {
		if d, err := s.policies[rule].Allow(s.t.Context(), key); err != nil {
			s.t.Error(err)
		} else if d.Allowed {
			passed++
		}
	}
	return passed
}

// call is a GET if it has no body. No answer may hold the secret.
func (s *site) call(name, body string) *httptest.ResponseRecorder {
	s.t.Helper()
	r := httptest.NewRequest(http.MethodPost, "/limits/api/"+name, strings.NewReader(body))
	if body == "" {
		r.Method = http.MethodGet
	}
	w := httptest.NewRecorder()
	s.handler.ServeHTTP(w, r)
	if strings.Contains(w.Body.String(), secret[9:]) {
		s.t.Errorf("api/%s shows the whole key: %s", name, w.Body)
	}
	return w
}

func (s *site) do(name, body string) string {
	s.t.Helper()
	w := s.call(name, body)
	if w.Code != http.StatusOK {
		s.t.Fatalf("api/%s %s: %d %s", name, body, w.Code, w.Body)
	}
	return strings.TrimSpace(w.Body.String())
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	return value
}

type ruleStatus struct {
	Name          string
	Overrides     int
	WideOverrides []override `json:"wide_overrides"`
	History       map[string][]int
	MostRefused   []refusedKey `json:"most_refused"`
	Total         struct{ Refused int }
	Nearest       []struct {
		Key, Name           string
		Capacity, Remaining int
	}
}

type refusedKey struct {
	Key, Name, Handle, Reason string
	Count                     int
	DryRun                    bool    `json:"dry_run"`
	Quiet                     float64 `json:"quiet_seconds"`
	Override                  *override
}

type override struct {
	ID, Revision, Rule, Key, Name, Plan string
	AllKeys                             bool `json:"all_keys"`
	Blocks                              bool
}

type overridePage struct {
	Total     int
	Overrides []override
}

type status struct {
	Rules []ruleStatus
	Fleet struct {
		Shared            bool
		Reporting, Silent int
	}
}

func (s *site) status() status { return decode[status](s.t, s.do("status", "")) }

func (s *site) rule(name string) ruleStatus {
	s.t.Helper()
	for _, r := range s.status().Rules {
		if r.Name == name {
			return r
		}
	}
	s.t.Fatalf("the status has no rule %q", name)
	return ruleStatus{}
}
