package redisstore_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/redisserver"
	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/keyfunc"
	"github.com/weir/weir/store"
	"github.com/weir/weir/store/redisstore"
)

// A topology starts servers, and returns those that hold counters and a maker of clients.
type topology func(t *testing.T, args ...string) ([]*redistest.Server, connect)

type connect func(redis.UniversalOptions) redis.UniversalClient

var topologies = map[string]topology{
	"single": func(t *testing.T, args ...string) ([]*redistest.Server, connect) {
		server := redistest.Start(t, args...)
		return []*redistest.Server{server}, func(o redis.UniversalOptions) redis.UniversalClient {
			o.Addrs = []string{server.Addr}
			return closeAtEnd(t, redis.NewClient(o.Simple()))
		}
	},
	"Sentinel": func(t *testing.T, args ...string) ([]*redistest.Server, connect) {
		s := redistest.StartSentinel(t, args...)
		return []*redistest.Server{s.Primary}, func(o redis.UniversalOptions) redis.UniversalClient {
			o.Addrs, o.MasterName = []string{s.Monitor.Addr}, redistest.MasterName
			return closeAtEnd(t, redis.NewFailoverClient(o.Failover()))
		}
	},
	"Cluster": func(t *testing.T, args ...string) ([]*redistest.Server, connect) {
		c := redistest.StartCluster(t, 3, 0, append(args, "--cluster-node-timeout", "15000")...)
		return c.Nodes, func(o redis.UniversalOptions) redis.UniversalClient {
			o.Addrs = c.Addrs()
			return closeAtEnd(t, redis.NewClusterClient(o.Cluster()))
		}
	},
	"Ring": func(t *testing.T, args ...string) ([]*redistest.Server, connect) {
		a, b := redistest.Start(t, args...), redistest.Start(t, args...)
		return []*redistest.Server{a, b}, func(o redis.UniversalOptions) redis.UniversalClient {
			return closeAtEnd(t, redis.NewRing(&redis.RingOptions{
				Addrs: map[string]string{"a": a.Addr, "b": b.Addr}, Username: o.Username, Password: o.Password,
				Dialer: o.Dialer, ReadTimeout: o.ReadTimeout, MaxRetries: o.MaxRetries,
			}))
		}
	},
}

func onEachTopology(t *testing.T, test func(*testing.T, topology)) {
	t.Parallel()
	for name, start := range topologies {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start)
		})
	}
}

// workTogether has two instances use every algorithm and fleet feature.
func workTogether(t *testing.T, a, b redis.UniversalClient) {
	t.Helper()
	one, two := limiterOn(t, a), limiterOn(t, b)
	must(t, one.Ping(t.Context()))
	rule := core.Rule{Name: "api", Key: keyfunc.Given(), Limits: everyLimit(3), Ban: time.Hour}
	p, q := one.Policy(rule), two.Policy(rule)
	for i := range 20 {
		key := "client" + strconv.Itoa(i)
		first := acquire(t, p, key)
		passed := passes(t, q, key, 1)
		must(t, first.Settle(0))
		first.Done()
		if passed += passes(t, p, key, 2) + passes(t, q, key, 2); passed != 3 {
			t.Fatalf("%s: %d passed between two instances, want 3", key, passed)
		}
	}

	_, err := one.Reset(t.Context(), "api", "client0")
	must(t, err)
	within(t, patience, "the other instance hears of the Reset", func() bool { return acquire(t, q, "client0").Allowed })
	must(t, one.Override(t.Context(), core.Override{Rule: "api", Key: "bot", Limits: []core.Limit{core.PerHour(0)}}))
	within(t, patience, "the other instance hears of the override", func() bool { return len(two.Overrides()) == 1 })
	within(t, patience, "two instances are counted", func() bool { return one.Stats().Instances == 2 })
	board := redisstore.New(a, "shop")
	_, err = board.Post(t.Context(), "one", []byte("note"), time.Minute)
	must(t, err)
	var note []byte
	must(t, board.Notes(t.Context(), func(n store.Note) bool { note = n.Data; return true }))
	if string(note) != "note" {
		t.Errorf("the board has %q", note)
	}
	for _, server := range one.StoreReport(t.Context()).Servers {
		if !server.Up {
			t.Errorf("%s is reported down", server.Addr)
		}
	}
	if d := one.Stats().DegradedTime + two.Stats().DegradedTime; d > 0 {
		t.Errorf("degraded for %v", d)
	}
}

func TestTopologiesWithAPassword(t *testing.T) {
	onEachTopology(t, func(t *testing.T, start topology) {
		servers, connect := start(t, "--requirepass", "sesame")
		right := redis.UniversalOptions{Password: "sesame"}
		workTogether(t, connect(right), connect(right))
		for _, server := range servers {
			if len(keysLike(t, server.Client(), "*:api:*")) == 0 {
				t.Errorf("%s holds no counter", server.Addr)
			}
		}

		err := limiterOn(t, connect(redis.UniversalOptions{Password: "barley"})).Ping(t.Context())
		if !errors.Is(err, core.ErrUnavailable) || !strings.Contains(err.Error(), "WRONGPASS") {
			t.Errorf("Ping with a wrong password: %v", err)
		}
	})
}

// loopbackCertificate returns the arguments that make a server use httptest's
// certificate, and a client's trust in it.
func loopbackCertificate(t *testing.T) ([]string, *tls.Config) {
	web := httptest.NewTLSServer(http.NotFoundHandler())
	defer web.Close()
	key, err := x509.MarshalPKCS8PrivateKey(web.TLS.Certificates[0].PrivateKey)
	must(t, err)
	path := filepath.Join(t.TempDir(), "server.pem")
	must(t, os.WriteFile(path, append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))
	roots := x509.NewCertPool()
	roots.AddCert(web.Certificate())
	return []string{"--tls-cert-file", path, "--tls-key-file", path, "--tls-auth-clients", "no"}, &tls.Config{RootCAs: roots}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	port, err := redisserver.ReservePort()
	must(t, err)
	t.Cleanup(func() { _ = port.Close() })
	args, trust := loopbackCertificate(t)
	server := redistest.Start(t, append(args, "--tls-port", strconv.Itoa(port.Number))...)
	connect := func() *redis.Client {
		return closeAtEnd(t, redis.NewClient(&redis.Options{Addr: port.Addr(), TLSConfig: trust}))
	}
	workTogether(t, connect(), connect())

	server.Freeze() // in the handshake, this time
	defer server.Thaw()
	givesUpConnecting(t, connect())
}
