package adaptertest

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/store/redisstore"
)

// A row is one piece of HTTP behaviour.
type row struct {
	name  string
	clock clock
	run   func(*scene)
}

type clock int

const (
	anyTime  clock = iota // the row also runs on Redis
	fakeTime              // it needs the clock to stand still or jump
)

var table = slices.Concat(headerRows, optionRows, planRows, routeRows, ruleRows, workRows, handlerRows, cacheRows, panicRows, againRows, shedRows)

// OnMemory runs the table on fake time.
func OnMemory(t *testing.T, frameworks ...Framework) {
	eachScene(t, frameworks, table, func(s *scene, r row) {
		synctest.Test(s.T, func(t *testing.T) {
			s.T, s.limiter = t, core.New(quiet)
			r.run(s)
		})
	})
}

// OnRedis runs the rows that need no fake time on a Redis of its own.
func OnRedis(t *testing.T, frameworks ...Framework) {
	client := redistest.Start(t).Client()
	rows := slices.DeleteFunc(slices.Clone(table), func(r row) bool { return r.clock == fakeTime })
	eachScene(t, frameworks, rows, func(s *scene, r row) {
		s.limiter = core.New(quiet, patient, core.WithFailure(core.FailClosed), core.WithStore(redisstore.New(client, s.namespace())))
		defer s.limiter.Close()
		r.run(s)
	})
}

func eachScene(t *testing.T, frameworks []Framework, rows []row, run func(*scene, row)) {
	for _, r := range rows {
		for _, f := range frameworks {
			for _, p := range []Place{OnRouter, OnGroup, OnRoute} {
				t.Run(r.name+"/"+f.Name+"/"+string(p), func(t *testing.T) {
					run(&scene{T: t, framework: f, App: App{Place: p}}, r)
				})
			}
		}
	}
}

var (
	quiet   = core.WithLogger(slog.New(slog.DiscardHandler))
	patient = core.WithTimeout(30 * time.Second)
	scenes  atomic.Int64
)

// A scene is a row's application in one framework, with the limiter in one place.
type scene struct {
	*testing.T
	framework Framework
	App
	limiter *core.Limiter
	server  http.Handler
	served  atomic.Int32 // how often the handler has run

	recovered bool // the adapter itself takes the row's panic
}

func (s *scene) namespace() string { return "scene" + strconv.FormatInt(scenes.Add(1), 10) }

// limit builds the application with one policy of the rules.
func (s *scene) limit(rules ...core.Rule) { s.stack(s.limiter.Policy(rules...)) }

func (s *scene) stack(policies ...*core.Policy) {
	a := s.App
	a.Policies = policies
	a.Handler = func(x *Exchange) {
		s.served.Add(1)
		if s.Handler == nil {
			_, _ = io.WriteString(x.W, "ok")
		} else {
			s.Handler(x)
		}
	}
	s.server = s.framework.Build(a)
}

// send takes "GET /path" and pairs of header names and values. From is the peer.
func (s *scene) send(line string, header ...string) reply {
	return s.sendIn(s.Context(), line, header...)
}

func (s *scene) sendIn(ctx context.Context, line string, header ...string) reply {
	method, target, _ := strings.Cut(line, " ")
	r := httptest.NewRequestWithContext(ctx, method, target, nil)
	for pair := range slices.Chunk(header, 2) {
		if r.Header.Set(pair[0], pair[1]); pair[0] == "From" {
			r.RemoteAddr = pair[1] + ":4000"
		}
	}
	w := httptest.NewRecorder()
	s.server.ServeHTTP(w, r)
	return reply{s.T, w.Code, w.Result().Header, w.Body.String()}
}

const hello = "GET /api/hello"

// expect sends the same request once for each status.
func (s *scene) expect(statuses []int, line string, header ...string) {
	s.Helper()
	for _, status := range statuses {
		s.send(line, header...).is(status)
	}
}

// atOnce sends n requests in parallel, and counts their statuses.
func (s *scene) atOnce(n int, line string) map[int]int {
	var mu sync.Mutex
	var wg sync.WaitGroup
	counts := map[int]int{}
	for range n {
		wg.Go(func() {
			status := s.send(line).status
			mu.Lock()
			defer mu.Unlock()
			counts[status]++
		})
	}
	wg.Wait()
	return counts
}

func (s *scene) equal(what string, got, want any) {
	s.Helper()
	if !reflect.DeepEqual(got, want) {
		s.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (s *scene) ran(times int) {
	s.Helper()
	s.equal("runs of the handler", int(s.served.Load()), times)
}
