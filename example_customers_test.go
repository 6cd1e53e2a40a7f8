package weir_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/weir/weir/adapters/httplimit"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/match"
)

// Free and paid customers get different limits, and can see where they stand.
func Example_plans() {
	lim := core.New()
	accounts := map[string]core.Account{
		"ada":  {Plan: "pro"},
		"ops":  {Plan: "staff"},
		"acme": {Limits: []core.Limit{core.PerMinute(50_000)}},
	}

	api := lim.Policy(core.Rule{
		Name:   "api",
		Key:    keyfunc.Header("X-Customer"),     // set by authentication
		Limits: []core.Limit{core.PerMinute(60)}, // any other plan
		Plans: map[string][]core.Limit{
			"pro":   {core.PerMinute(6000), core.Daily(1_000_000)},
			"staff": {core.Unlimited()},
		},
		Account: func(_ context.Context, key string) core.Account { return accounts[key] },
	})

	mux := http.NewServeMux()
	mux.Handle("GET /items", httplimit.New(api)(hello))
	mux.HandleFunc("GET /usage", func(w http.ResponseWriter, r *http.Request) {
		standings, err := httplimit.Usage(r, api, core.Call{})
		if err != nil {
			http.Error(w, "try again later", http.StatusServiceUnavailable)
			return
		}
		for _, s := range standings {
			fmt.Fprintln(w, s.Remaining, "left of", s.Limit)
		}
	})

	for _, name := range []string{"bob", "ada", "acme"} {
		send(mux, "GET /items", "", "X-Customer", name)
		fmt.Print(send(mux, "GET /usage", "", "X-Customer", name).Body)
	}
	// Output:
	// 59 left of 60/min
	// 5999 left of 6000/min
	// 999999 left of 1000000 daily
	// 49999 left of 50000/min
}

// Some clients are exempt, and some are always refused.
func Example_lists() {
	lim := core.New()
	office, stolenKeys := []string{"198.51.100.0/24"}, []string{"sk_1", "sk_2"}

	ip, apiKey := keyfunc.IP(), keyfunc.Header("X-Api-Key")
	policy := lim.Policy(
		core.Global("denied", core.PerMinute(0)).When(match.Keys(apiKey, stolenKeys...)),
		core.By("ip", ip, core.PerMinute(100)).When(match.Not(match.Addresses(ip, office...))),
	)

	app := httplimit.New(policy)(hello)
	fmt.Println(send(app, "GET /", "", "X-Api-Key", "sk_1").Code)
	fmt.Println(send(app, "GET /", "", "X-Api-Key", "sk_3").Code)
	// Output:
	// 429
	// 200
}

// A request is charged an estimate, and then the tokens that it used, from a monthly quota.
func Example_quota() {
	lim, ctx := core.New(), context.Background()
	org := keyfunc.Header("X-Org") // set by authentication
	accounts := map[string]core.Account{"acme": {Plan: "pro", Anchor: time.Now()}}

	plans := lim.Policy(
		core.By("requests", org, core.PerMinute(60)),
		core.Rule{
			Name:    "tokens",
			Key:     org,
			Limits:  []core.Limit{core.Monthly(1000)},
			Plans:   map[string][]core.Limit{"pro": {core.Monthly(100_000)}},
			Account: func(_ context.Context, key string) core.Account { return accounts[key] },
			Cost:    func(keyfunc.Request) int { return 100 }, // an estimate
			Settle:  core.Reported,
		},
	)
	app := httplimit.New(plans)(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		core.Report(r.Context(), 1234)
	}))
	send(app, "POST /complete", "", "X-Org", "acme")

	err := lim.Credit(ctx, core.Credit{Rule: "tokens", Key: "acme", Amount: 5000, ID: "pay_1"})
	if err != nil {
		fmt.Println(err)
	}
	standings, _ := plans.Usage(ctx, core.Call{Key: "acme"})
	for _, s := range standings {
		fmt.Println(s.Remaining, s.Rule, "left of", s.Limit)
	}
	// Output:
	// 59 requests left of 60/min
	// 103766 tokens left of 105000 monthly
}

// A customer does not pay for our own failures.
func Example_refundServerErrors() {
	lim := core.New()

	rule := core.By("api", keyfunc.IP(), core.PerDay(1000))
	rule.Settle = core.RefundServerErrors

	app := httplimit.New(lim.Policy(rule))(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "broken") {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	send(app, "GET /broken", "")
	send(app, "GET /broken", "")
	fmt.Println(send(app, "GET /fine", "").Header().Get("X-RateLimit-Remaining"))
	// Output: 999
}

// A new rule is tried on real traffic before it refuses anybody.
func Example_dryRun() {
	lim := core.New(core.WithLogger(slog.New(slog.DiscardHandler)))

	rule := core.By("stricter", keyfunc.IP(), core.PerMinute(1))
	rule.DryRun = true
	lim.OnRefusal(func(r core.Refusal) {
		if r.DryRun {
			fmt.Println(r.Rule, "would refuse", r.Key)
		}
	})

	app := httplimit.New(lim.Policy(rule))(hello)
	fmt.Println(send(app, "GET /", "").Code)
	fmt.Println(send(app, "GET /", "").Code)
	// Output:
	// 200
	// stricter would refuse 192.0.2.1
	// 200
}
