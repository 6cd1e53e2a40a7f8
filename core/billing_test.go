package core_test

import (
	"context"
	"net/http"
	"os"
	"regexp"
	"testing"

	"github.com/weir/weir/core"
)

func TestTheManualsTableOfWhatIsBilled(t *testing.T) {
	page, err := os.ReadFile("../docs/quotas.md")
	must(t, err)
	rows := regexp.MustCompile(`(?m)^\| (.*) \| (\d+) \| (\d+) \| (\d+) \|$`).FindAllStringSubmatch(string(page), -1)

	onEveryStore(t, func(t *testing.T, lim *core.Limiter) {
		p := lim.Policy(keyed("requests", core.PerHour(60)), tokens("tokens"))
		var running []*core.Ticket
		type way = func(c core.Call, report func(context.Context))
		by := func(end func(*core.Ticket, context.CancelFunc)) way {
			return func(c core.Call, report func(context.Context)) {
				ctx, leave := context.WithCancel(t.Context())
				t.Cleanup(leave)
				ticket, err := p.Acquire(ctx, c)
				must(t, err)
				report(ticket.Context())
				end(ticket, leave)
			}
		}
		settle := func(n int) way {
			return by(func(ticket *core.Ticket, _ context.CancelFunc) {
				must(t, ticket.Settle(n))
				ticket.Finish(http.StatusOK)
			})
		}
		ways := map[string]way{
			"The work still runs":                      by(func(ticket *core.Ticket, _ context.CancelFunc) { running = append(running, ticket) }),
			"`Finish`, as middleware and `Do` call it": by(func(ticket *core.Ticket, _ context.CancelFunc) { ticket.Finish(http.StatusOK) }),
			"`Done`":            by(func(ticket *core.Ticket, _ context.CancelFunc) { ticket.Done() }),
			"The client leaves": by(func(ticket *core.Ticket, leave context.CancelFunc) { leave(); ticket.Finish(0) }),
			"The handler panics": func(c core.Call, report func(context.Context)) {
				wantError(t, panicOf(func() { _ = p.Do(t.Context(), c, func(ctx context.Context) error { report(ctx); panic("boom") }) }), "boom")
			},
			"`Settle(700)`": settle(700),
			"`Settle(0)`":   settle(0),
		}
		equal(t, "rows", len(rows), len(ways))
		for _, row := range rows {
			name, reported, unreported, requests := row[1], row[2], row[3], row[4]
			ways[name](core.Call{Key: name + " with a report", Cost: 100}, func(ctx context.Context) { core.Report(ctx, 10); core.Report(ctx, 20) })
			equal(t, name+" with a report", usedOf(t, p, name+" with a report"), requests+" "+reported)
			ways[name](core.Call{Key: name, Cost: 100}, func(context.Context) {})
			equal(t, name, usedOf(t, p, name), requests+" "+unreported)
		}
		for _, ticket := range running {
			ticket.Done()
		}
	})
}
