// Instance is one process of a fleet. It uses only what the first release had, so
// that it builds against that too.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/adapters/httplimit"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/store/redisstore"
)

func main() {
	addr := flag.String("addr", "", "where to listen")
	servers := flag.String("redis", "", "one server, or the nodes of a Cluster")
	timeout := flag.Duration("timeout", 250*time.Millisecond, "the limiter's")
	flag.Parse()
	rdb := redis.NewUniversalClient(&redis.UniversalOptions{Addrs: strings.Split(*servers, ",")})
	lim := core.New(core.WithStore(redisstore.New(rdb, "shop")), core.WithTimeout(*timeout))

	mux := http.NewServeMux()
	var pages, sold atomic.Int64
	connection := func(r keyfunc.Request) string { return r.HTTP().RemoteAddr }
	limit := httplimit.New(lim.Policy(core.By("page", connection, core.PerMinute(1_000_000))))
	stock := lim.Policy(core.Global("stock", core.PerHour(100)))
	mux.Handle("/sale", limit(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		for start := time.Now(); time.Since(start) < 250*time.Microsecond; {
		}
		if d, _ := stock.Allow(r.Context(), ""); d.Allowed {
			sold.Add(1)
		}
		pages.Add(1)
	})))
	mux.HandleFunc("/stats", func(w http.ResponseWriter, _ *http.Request) {
		s := lim.Stats()
		_ = json.NewEncoder(w).Encode(map[string]int64{
			"Pages": pages.Load(), "Sold": sold.Load(), "Instances": int64(s.Instances), "DegradedTime": int64(s.DegradedTime),
		})
	})

	policies := map[string]*core.Policy{}
	for _, rule := range []core.Rule{
		core.By("window", keyfunc.Given(), core.PerHour(20)),
		core.By("wide", keyfunc.Given(), core.PerDay(20)),
		core.By("log", keyfunc.Given(), core.SlidingLog(20, time.Hour)),
		core.By("fixed", keyfunc.Given(), core.FixedWindow(20, time.Hour)),
		core.By("token", keyfunc.Given(), core.TokenBucket(1, time.Hour, 20)),
		core.By("concurrent", keyfunc.Given(), core.Concurrent(20)),
		{Name: "estimate", Key: keyfunc.Given(), Limits: []core.Limit{core.PerHour(20)}, Settle: core.Reported},
		{Name: "ban", Key: keyfunc.Given(), Limits: []core.Limit{core.PerHour(20)}, Ban: 2 * time.Hour},
	} {
		policies[rule.Name] = lim.Policy(rule)
	}
	var held atomic.Pointer[[]*core.Ticket] // so that no slot is ever released
	held.Store(new([]*core.Ticket))
	mux.HandleFunc("/take/{rule}/{key}", func(w http.ResponseWriter, r *http.Request) {
		ticket, err := policies[r.PathValue("rule")].Acquire(context.Background(), core.Call{Key: r.PathValue("key")})
		if err != nil || ticket.Degraded {
			http.Error(w, "no answer from Redis", http.StatusServiceUnavailable)
			return
		}
		held.Store(new(append(*held.Load(), ticket)))
		_ = json.NewEncoder(w).Encode(ticket.Reason.String())
	})
	mux.HandleFunc("/block/{rule}/{key}", func(w http.ResponseWriter, r *http.Request) {
		err := lim.Override(r.Context(), core.Override{Rule: r.PathValue("rule"), Key: r.PathValue("key"), Limits: []core.Limit{core.PerHour(0)}})
		_ = json.NewEncoder(w).Encode(err == nil)
	})
	mux.HandleFunc("/reset/{rule}/{key}", func(w http.ResponseWriter, r *http.Request) {
		found, _ := lim.Reset(r.Context(), r.PathValue("rule"), r.PathValue("key"))
		_ = json.NewEncoder(w).Encode(found)
	})
	log.Fatal(http.ListenAndServe(*addr, mux))
}
