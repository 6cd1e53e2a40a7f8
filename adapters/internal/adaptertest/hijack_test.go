package adaptertest

import (
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"time"

	"github.com/weir/weir/core"
)

// upgrade sends a request whose handler hands over its connection. It returns
// that once the middleware has returned.
func (s *scene) upgrade(rules ...core.Rule) net.Conn {
	conns, returned := make(chan net.Conn, 1), make(chan struct{})
	s.forwarding(func(x *Exchange) {
		if x.R.Header.Get("Upgrade") != "" {
			conn, _, err := http.NewResponseController(x.W).Hijack()
			s.equal("Hijack", err, nil)
			conns <- conn
		}
	})
	s.limit(rules...)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer close(returned)
		if s.Place == OnRoute && s.framework.Name != "gin" { // which never unwraps
			w = unwrapOnly{w}
		}
		s.server.ServeHTTP(w, r)
	}))
	s.Cleanup(server.Close)
	client, err := net.Dial("tcp", server.Listener.Addr().String())
	if err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() { client.Close() })
	_, _ = client.Write([]byte("GET " + s.upgradePath() + " HTTP/1.1\r\nHost: x\r\nUpgrade: websocket\r\n\r\n"))
	<-returned
	return <-conns
}

// upgradePath has one of the places dispatch the request again on its way.
func (s *scene) upgradePath() string {
	if s.Place == OnGroup {
		return "/api/hello"
	}
	return "/api/users/7"
}

// An unwrapOnly is the writer of middleware that counts on http.ResponseController.
type unwrapOnly struct{ http.ResponseWriter }

func (w unwrapOnly) Unwrap() http.ResponseWriter { return w.ResponseWriter }

var oneSlot = core.Global("slots", core.Concurrent(1))

var hijackRows = []row{
	{name: "a hijacked connection holds its slot until it is closed", run: func(s *scene) {
		conn := s.upgrade(oneSlot)
		s.send(hello).is(429)
		s.equal("CloseWrite", conn.(interface{ CloseWrite() error }).CloseWrite(), nil)
		s.send(hello).is(429)
		s.equal("Close", conn.Close(), nil)
		s.equal("a second Close", errors.Is(conn.Close(), net.ErrClosed), true)
		s.send(hello).is(200)
	}},
	{name: "it is settled when its handler returns", run: func(s *scene) {
		settled := 0
		conn := s.upgrade(oneSlot, settling(9, func(core.Outcome) int { settled++; return 1 }))
		s.equal("calls of Settle", settled, 1)
		s.send(hello).is(429)
		conn.Close()
		s.equal("calls of Settle", settled, 1)
		s.send(hello).is(200)
	}},
	{name: "one that is dropped frees its slot", run: func(s *scene) {
		s.upgrade(oneSlot)
		for start := time.Now(); s.send(hello).status != 200; runtime.GC() {
			if time.Sleep(time.Millisecond); time.Since(start) > 30*time.Second {
				s.Fatal("the slot is still held")
			}
		}
	}},
	{name: "one without a slot is the server's own", run: func(s *scene) {
		conn := s.upgrade(settling(9, core.RefundServerErrors))
		defer conn.Close()
		_, ok := conn.(*net.TCPConn)
		s.equal("a TCPConn", ok, true)
	}},
}
