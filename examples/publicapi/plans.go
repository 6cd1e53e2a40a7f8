package main

import (
	"context"
	"log"
	"time"
	_ "time/tzdata" // for a machine without a list of time zones

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/match"
)

// maxTokens is the most that one completion uses. That much is charged before
// it runs, and what it did not use is refunded.
const maxTokens = 200

var berlin, _ = time.LoadLocation("Europe/Berlin") // it is linked in

// accounts stands in for a cache of your database. Any other organisation is on the
// free plan, and its months begin on the 1st, in UTC.
var accounts = map[string]core.Account{
	"acme": {Name: "Acme GmbH", Plan: "pro", Anchor: time.Date(2026, time.March, 17, 0, 0, 0, 0, berlin)},
}

func accountOf(_ context.Context, org string) core.Account { return accounts[org] }

// newPlans returns the one policy of the API and the worker.
func newPlans(lim *core.Limiter) *core.Policy {
	lim.OnQuota(80, func(a core.QuotaAlert) { // once for the fleet; send an e-mail here
		log.Printf("%s has used %d%% of its %s until %s", a.Key.Whole(), a.Percent, a.Rule, a.PeriodEnd.Format(time.DateOnly))
	})
	return lim.Policy(
		core.By("key", keyOf, core.PerMinute(60)),
		core.Rule{
			Name:    "requests",
			Key:     orgOf,
			Account: accountOf,
			Limits:  []core.Limit{core.PerMinute(10)},
			Plans:   map[string][]core.Limit{"pro": {core.PerMinute(200)}},
		},
		core.Rule{
			Name:    "tokens",
			Key:     orgOf,
			Account: accountOf,
			Match:   match.Route("POST /v1/complete"),
			Limits:  []core.Limit{core.Monthly(1000)},
			Plans:   map[string][]core.Limit{"pro": {core.Monthly(100_000)}},
			Cost:    func(keyfunc.Request) int { return maxTokens },
			Settle:  core.Reported,
		},
		core.Rule{
			Name:   "all",
			Limits: []core.Limit{core.TokenBucket(1000, time.Second, 500)},
			Hidden: true,
		},
	)
}
