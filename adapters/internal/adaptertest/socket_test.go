package adaptertest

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
		s.Handler = func(x *Exchange) {
			rc, soon := http.NewResponseController(x.W), time.Now().Add(time.Minute)
			fmt.Fprintln(x.W, implements[http.Flusher](x.W), implements[http.Hijacker](x.W), implements[io.ReaderFrom](x.W),
				implements[io.StringWriter](x.W), rc.SetWriteDeadline(soon), rc.SetReadDeadline(soon), rc.EnableFullDuplex())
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
		s.Handler = func(x *Exchange) {
			_, _ = io.Copy(x.W, io.LimitReader(strings.NewReader("first\n"), 100))
			s.equal("Flush", http.NewResponseController(x.W).Flush(), nil)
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
		s.Handler = func(x *Exchange) {
			x.W.WriteHeader(http.StatusEarlyHints)
			x.W.WriteHeader(http.StatusUnauthorized)
			_, _ = io.WriteString(x.W, "no")
		}
		server, statuses := s.serve()
		resp := s.get(server)
		resp.Body.Close()
		s.equal("status", <-statuses, resp.StatusCode)
	}},
	{name: "an upgrade", run: func(s *scene) {
		s.Handler = func(x *Exchange) {
			conn, rw, err := x.W.(http.Hijacker).Hijack()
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
	eachScene(t, frameworks, slices.Concat(socketRows, hijackRows), func(s *scene, r row) {
		s.limiter = core.New(quiet)
		r.run(s)
	})
}
