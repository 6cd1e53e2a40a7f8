package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/redistest"
)

const soakOutage = 2 * soakWindow

func soakSingle(t *testing.T) []*redistest.Server { return []*redistest.Server{redistest.Start(t)} }

func soakCluster(t *testing.T) []*redistest.Server {
	return redistest.StartCluster(t, 3, 0, "--cluster-node-timeout", "30000").Nodes
}

// connect returns a client with small buffers, or a pool that grows would pass for a leak.
func (f *soakFleet) connect() redis.UniversalClient {
	options := &redis.UniversalOptions{ReadBufferSize: 1024, WriteBufferSize: 1024}
	for _, server := range f.servers {
		options.Addrs = append(options.Addrs, server.Addr)
	}
	client := redis.NewUniversalClient(options)
	f.t.Cleanup(func() { _ = client.Close() })
	return client
}

// soakKinds is how many rounds it takes to meet each kind of fault.
const soakKinds = 3

// breakRedis has the faults take turns, on one server and on all.
func (f *soakFleet) breakRedis(round int) {
	servers := f.servers
	if round%2 == 0 {
		servers = servers[round/2/soakKinds%len(servers):][:1]
	}
	[soakKinds]func([]*redistest.Server){f.restart, f.freeze, f.flushScripts}[round%soakKinds](servers)
}

func soakEach(servers []*redistest.Server, f func(*redistest.Server)) {
	for _, server := range servers {
		f(server)
	}
}

func (f *soakFleet) restart(servers []*redistest.Server) {
	f.tally.phase.Add(1)
	soakEach(servers, (*redistest.Server).Kill)
	f.tally.phase.Add(1)
	f.doWithout(servers)
	f.tally.phase.Add(1)
	soakEach(servers, (*redistest.Server).Restart)
	f.tally.phase.Add(1)
}

func (f *soakFleet) freeze(servers []*redistest.Server) {
	soakEach(servers, (*redistest.Server).Freeze)
	f.doWithout(servers)
	soakEach(servers, (*redistest.Server).Thaw)
}

func (f *soakFleet) doWithout(servers []*redistest.Server) {
	if len(servers) == len(f.servers) {
		// An instance that got no CPU for some seconds has been missed by the others.
		f.tally.wholeFleet.Store(!slices.ContainsFunc(f.instances, func(in *soakInstance) bool { return in.limiter.Stats().Instances < soakInstances }))
		f.tally.silence.Add(1)
		defer f.tally.silence.Add(1)
	}
	time.Sleep(soakOutage)
}

func (f *soakFleet) flushScripts([]*redistest.Server) {
	for range 5 {
		soakEventually(f.t, func() error { return f.admin.ScriptFlush(f.t.Context()).Err() })
		time.Sleep(soakOutage / 5)
	}
}
