package adapters_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/core"
)

// serve runs the scene on a real server. The channel gets each settled status.
func (s *scene) serve() (*httptest.Server, <-chan int) {
	statuses := make(chan int, 2)
	s.limit(settling(100, func(o core.Outcome) int { statuses <- o.Status; return o.Cost }))
	server := httptest.NewServer(s.server)
	s.Cleanup(server.Close)
	server.Client().Timeout = 30 * time.Second
	return server, statuses
}

func (s *scene) get(server *httptest.Server) *http.Response {
	resp, err := server.Client().Get(server.URL + "/api/hello")
	if err != nil {
		s.Fatal(err)
	}
	return resp
}

func implements[T any](w http.ResponseWriter) bool { _, ok := w.(T); return ok }

var socketRows = []row{
	{name: "the writer can do what it can without weir", run: func(s *scene) {
		s.handler = func(x *exchange) {
			rc, soon := http.NewResponseController(x.w), time.Now().Add(time.Minute)
			fmt.Fprintln(x.w, implements[http.Flusher](x.w), implements[http.Hijacker](x.w), implements[io.ReaderFrom](x.w),
				implements[io.StringWriter](x.w), rc.SetWriteDeadline(soon), rc.SetReadDeadline(soon), rc.EnableFullDuplex())
		}
		s.stack()
		bare := httptest.NewServer(s.server)
		defer bare.Close()
		limited, _ := s.serve()
		var bodies [2]strings.Builder
		for i, server := range []*httptest.Server{bare, limited} {
			resp := s.get(server)
			_, _ = io.Copy(&bodies[i], resp.Body)
			resp.Body.Close()
		}
		s.equal("abilities", bodies[1].String(), bodies[0].String())
	}},
	{name: "a stream is flushed", run: func(s *scene) {
		read := make(chan struct{})
		s.handler = func(x *exchange) {
			_, _ = io.Copy(x.w, io.LimitReader(strings.NewReader("first\n"), 100))
			s.equal("Flush", http.NewResponseController(x.w).Flush(), nil)
			<-read
		}
		server, statuses := s.serve()
		resp := s.get(server)
		defer resp.Body.Close()
		line, _ := bufio.NewReader(resp.Body).ReadString('\n')
		close(read)
		s.equal("line, header, status", []any{line, resp.Header.Get(remainingHeader), <-statuses}, []any{"first\n", "99", 200})
	}},
	{name: "after a 1xx the status is the one that the client gets", run: func(s *scene) {
		s.handler = func(x *exchange) {
			x.w.WriteHeader(http.StatusEarlyHints)
			x.w.WriteHeader(http.StatusUnauthorized)
			_, _ = io.WriteString(x.w, "no")
		}
		server, statuses := s.serve()
		resp := s.get(server)
		resp.Body.Close()
		s.equal("status", <-statuses, resp.StatusCode)
	}},
	{name: "an upgrade", run: func(s *scene) {
		s.handler = func(x *exchange) {
			conn, rw, err := x.w.(http.Hijacker).Hijack()
			if err != nil {
				s.Error(err)
				return
			}
			defer conn.Close()
			fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\n\r\n")
			line, _ := rw.ReadString('\n')
			fmt.Fprint(conn, line)
		}
		server, statuses := s.serve()
		conn, err := net.Dial("tcp", server.Listener.Addr().String())
		if err != nil {
			s.Fatal(err)
		}
		defer conn.Close()
		fmt.Fprint(conn, "GET /api/hello HTTP/1.1\r\nHost: x\r\n\r\nping\n")
		all, _ := io.ReadAll(conn)
		s.equal("bytes", string(all), "HTTP/1.1 101 Switching Protocols\r\n\r\nping\n")
		s.equal("settled as a success", <-statuses < 300, true)
	}},
}

func TestOverSockets(t *testing.T) {
	eachScene(t, slices.Concat(socketRows, hijackRows), func(s *scene, r row) {
		s.limiter = core.New(quiet)
		r.run(s)
	})
}
