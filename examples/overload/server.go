package main

import (
	"net/http"
	"time"

	"github.com/weir/weir/adapters/httplimit"
	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/ops/overload"
)

// The database, of which weir is told nothing.
const (
	connections = 8
	queryTime   = 25 * time.Millisecond
	capacity    = int(connections * time.Second / queryTime)
)

func shop() http.Handler {
	pool := make(chan struct{}, connections)
	query := func(_ http.ResponseWriter, r *http.Request) {
		select {
		case pool <- struct{}{}:
			time.Sleep(queryTime)
			<-pool
		case <-r.Context().Done():
		}
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /checkout", query)
	mux.HandleFunc("GET /browse", query)
	return mux
}

func protected(next http.Handler) http.Handler {
	priority := func(r keyfunc.Request) int {
		if r.Route() == "/checkout" {
			return 1
		}
		return 0
	}
	policy := core.New().Policy(overload.Rule("load", overload.WithPriority(priority)))
	return httplimit.New(policy)(next)
}
