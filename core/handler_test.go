package core_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/match"
)

func checkInHandler(ctx context.Context, t *testing.T, p *core.Policy) *core.Ticket {
	t.Helper()
	ticket, err := p.Acquire(ctx, core.Call{Request: httptest.NewRequestWithContext(ctx, http.MethodPost, "/", nil)})
	if err != nil {
		t.Fatal(err)
	}
	return ticket
}

func TestAHandlerKeepsItsSlotAfterTheClientLeaves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := core.New().Policy(core.By("order", keyfunc.IP(), core.Concurrent(1)))
		ctx, leave := context.WithCancel(t.Context())
		first := checkInHandler(ctx, t, p)
		leave()
		time.Sleep(time.Hour)
		equal(t, "while the handler may still run", checkInHandler(t.Context(), t, p).Reason, core.Busy)
		first.Done()
		next := checkInHandler(t.Context(), t, p)
		equal(t, "after Done", next.Allowed, true)
		next.Done()
	})
}

func TestLoginsThatAreSettledByHandBanNobody(t *testing.T) {
	p := core.New().Policy(core.Rule{Name: "login", Key: keyfunc.IP(), Limits: []core.Limit{core.PerHour(1)}, Ban: time.Hour})
	correct := checkInHandler(t.Context(), t, p)
	equal(t, "beside one in flight", checkInHandler(t.Context(), t, p).Reason, core.Unsettled)
	equal(t, "Settle", correct.Settle(0), nil)
	checkInHandler(t.Context(), t, p).Done()
	equal(t, "after a wrong one", checkInHandler(t.Context(), t, p).Reason, core.Banned)
}

func TestACallNamesItsRules(t *testing.T) {
	p := core.New().Policy(
		core.By("all", keyfunc.IP(), core.PerHour(9)),
		core.By("search", keyfunc.IP(), core.PerHour(3)).When(match.Path("/search")),
	).Except(match.Path("/usage"))
	call := core.Call{Request: httptest.NewRequest(http.MethodGet, "/usage", nil), Rules: []string{"search"}}
	if list, err := p.Usage(t.Context(), call); err != nil || len(list) != 1 || list[0].Remaining != 3 {
		t.Errorf("got %+v, %v; want the search rule alone", list, err)
	}
	if _, err := p.Usage(t.Context(), core.Call{Rules: []string{"serch"}}); !errors.Is(err, core.ErrUnknownRule) {
		t.Errorf("got %v, want ErrUnknownRule", err)
	}
}

func TestSilentMistakesAreLoggedOnce(t *testing.T) {
	rule := core.Rule{Name: "r", Key: keyfunc.IP(), Limits: []core.Limit{core.PerHour(9), core.Concurrent(9)}, Settle: core.Reported}
	for want, mistake := range map[string]func(*core.Limiter, *core.Policy) error{
		"ticket.Finish": func(_ *core.Limiter, p *core.Policy) error { checkInHandler(t.Context(), t, p).Done(); return nil },
		"Call.Rules":    func(_ *core.Limiter, p *core.Policy) error { _, err := p.Allow(t.Context(), "a"); return err },
		"its queue": func(lim *core.Limiter, _ *core.Policy) error {
			return lim.Configure(core.Config{"queue": {Limits: []core.Limit{core.PerHour(5)}}})
		},
	} {
		var log strings.Builder
		lim := core.New(core.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
		p := lim.Policy(rule.When(match.Path("/")))
		lim.Policy(core.Global("queue", core.LeakyBucket(1, time.Second, 1)))
		if err := errors.Join(mistake(lim, p), mistake(lim, p)); err != nil || strings.Count(log.String(), want) != 1 {
			t.Errorf("want %q logged once, got %v and %s", want, err, &log)
		}
	}
}
