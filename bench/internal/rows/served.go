package rows

import (
	"context"
	"fmt"
	"net/http"

	"github.com/weir/weir/bench/internal/measure"
	"github.com/weir/weir/bench/internal/peers"
	"github.com/weir/weir/bench/internal/traffic"
)

// ok is the handler behind every limiter.
var ok = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusOK) })

// A site is a job whose requests go through an http.Handler.
type site struct {
	job
	bench   *Bench
	clients []traffic.Client
	peerKey func(*http.Request) string // nil: the socket's address

	encode    bool // see [traffic.Conn.Encode]
	noHeaders bool // weir is used without its middleware
}

func (b *Bench) site(j job) site {
	return site{job: j, bench: b, clients: traffic.Clients(j.load.Clients, traffic.IPv4)}
}

// overIPv6 has the peers count by subnet, as weir does.
func (s site) overIPv6() site {
	s.clients, s.peerKey = traffic.Clients(len(s.clients), traffic.IPv6), peers.Subnet
	return s
}

// entrant measures a handler, and checks that it sets the headers that its class says.
func (s site) entrant(name string, class measure.Class, newHandler func(*trial) http.Handler) measure.Entrant {
	return s.bench.entrant(name, class, s.job, func(t *trial) (measure.Sample, error) {
		handler := newHandler(t)
		var last *traffic.Conn
		sample, err := t.run(func(ctx context.Context) measure.Call {
			conn := traffic.NewConn(ctx, handler)
			if last = conn; s.encode {
				conn.Encode()
			}
			return func(client int) (bool, error) { return conn.Send(&s.clients[client]) }
		})
		if err != nil {
			return nil, err
		}
		wantAll := class != measure.Bare && class != measure.FewerHeaders && !s.noHeaders
		if n := last.RateHeaders(); (n >= 3) != wantAll {
			return nil, fmt.Errorf("a response had %d rate-limit headers, so the entrant is in the wrong class", n)
		}
		return sample, nil
	})
}

// peers returns an entrant for each peer that has middleware.
func (s site) peers(newHandler func(*trial, func(peers.Setup) peers.Middleware) http.Handler) (entrants []measure.Entrant) {
	for _, p := range s.place.peers() {
		if p.Middleware != nil {
			entrants = append(entrants, s.entrant(p.Name, classOf(p), func(t *trial) http.Handler { return newHandler(t, p.Middleware) }))
		}
	}
	return entrants
}
