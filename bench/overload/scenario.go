package main

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"time"
)

// A scenario is a server, and the way in which it comes to be overloaded.
type scenario struct {
	*options
	name, title string
	server      settings
	slowness    int     // of the pool during the surge
	mustServe   float64 // of the capacity

	// As measured with no limiter, and as they are during the surge:
	capacity float64
	unloaded time.Duration
}

// A setUp is the size of the work.
type setUp struct {
	pool       int
	query, cpu time.Duration
}

// tuned is the set-up on which the rule was developed.
var tuned = setUp{pool: 10, query: 20 * time.Millisecond, cpu: 4 * time.Millisecond}

func (u setUp) scenarios(o *options, name string) []*scenario {
	pool, title := settings{Pool: u.pool, Query: u.query}, fmt.Sprintf("A pool of %d connections, %v a query", u.pool, u.query)
	return []*scenario{
		{options: o, name: name + "/cpu", title: fmt.Sprintf("%v of CPU a request", u.cpu), server: settings{Hashes: hashesIn(u.cpu)}, slowness: 1, mustServe: 0.85},
		{options: o, name: name + "/pool", title: title, server: pool, slowness: 1, mustServe: 0.9},
		{options: o, name: name + "/slows", title: title + ", which slows fourfold and recovers", server: pool, slowness: 4, mustServe: 0.9},
	}
}

func (s *scenario) measure() error {
	return withServer(s.server, func(srv server) error {
		c := &client{addr: srv.addr}
		srv.slow(s.slowness)
		_, times := c.saturate(1, s.surge/20)
		s.unloaded = percentile(times, 50)
		s.capacity, _ = c.saturate(max(2*s.server.Pool, 4), s.surge/8)
		return c.close()
	})
}

// schedule returns requests that come at random. Outside a surge they come at half the
// capacity. Where the pool slows they come at one pace throughout.
func (s *scenario) schedule() (requests []result) {
	rng := rand.New(rand.NewPCG(s.seed, 0))
	for due := -s.calm; due < s.surge+s.after; {
		requests = append(requests, result{due: due, top: rng.Float64() < s.top})
		perSecond := s.load * s.capacity
		if s.slowness == 1 && (due < 0 || due >= s.surge) {
			perSecond = s.capacity / 2
		}
		due += time.Duration(rng.ExpFloat64() / perSecond * 1e9)
	}
	return requests
}

// run sends each request when it is due, whether or not earlier ones have been answered.
func (s *scenario) run(limiter string) ([]result, error) {
	results, config := s.schedule(), s.server
	config.Limiter = limiter
	return results, withServer(config, func(srv server) error {
		c, surgeAt := &client{addr: srv.addr}, time.Now().Add(s.calm)
		defer time.AfterFunc(s.calm, func() { srv.slow(s.slowness) }).Stop()
		defer time.AfterFunc(s.calm+s.surge, func() { srv.slow(1) }).Stop()
		var all sync.WaitGroup
		for i := range results {
			r := &results[i]
			time.Sleep(time.Until(surgeAt.Add(r.due)))
			wait := min(patience, s.surge+max(s.after+time.Second, patience)-r.due) // so that a run ends soon after its last request
			all.Go(func() { r.status, r.took = c.get(surgeAt.Add(r.due), wait, r.top) })
		}
		all.Wait()
		return c.close()
	})
}
