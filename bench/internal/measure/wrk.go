package measure

import (
	"context"
	_ "embed"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

//go:embed wrk.lua
var wrkScript []byte

type handlerKey struct{}

// Wrk serves the handlers on loopback and measures Rate and P99 with wrk, which names
// each of the addresses in turn in X-Real-IP. Each caller is a connection, which keeps
// to one handler. The time is rounded up to seconds.
func (l Load) Wrk(handlers []http.Handler, addresses []string) (Sample, error) {
	dir, err := os.MkdirTemp("", "weir-wrk-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	script := filepath.Join(dir, "wrk.lua")
	if err := os.WriteFile(script, wrkScript, 0o600); err != nil {
		return nil, err
	}
	list := filepath.Join(dir, "addresses")
	if err := os.WriteFile(list, []byte(strings.Join(addresses, "\n")), 0o600); err != nil {
		return nil, err
	}
	ballast := make([]byte, l.Ballast)
	defer runtime.KeepAlive(ballast)
	runtime.GC()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Context().Value(handlerKey{}).(http.Handler).ServeHTTP(w, r)
	}))
	accepted := 0
	server.Config.ConnContext = func(ctx context.Context, _ net.Conn) context.Context {
		accepted++
		return context.WithValue(ctx, handlerKey{}, handlers[accepted%len(handlers)])
	}
	server.Start()
	defer server.Close()

	args := []string{"-t1", fmt.Sprint("-c", l.Callers), fmt.Sprint("-d", math.Ceil(l.Time.Seconds())), "-s", script, server.URL, "--", list}
	out, err := exec.Command("wrk", args...).CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("wrk: %w: %s", err, out)
	}
	_, result, _ := strings.Cut(string(out), "\nresult ")
	var requests, failed, micros, p99 float64
	if _, err := fmt.Sscan(result, &requests, &failed, &micros, &p99); err != nil {
		return nil, fmt.Errorf("reading wrk's result: %w: %s", err, out)
	}
	if requests == 0 || failed > 0 {
		return nil, fmt.Errorf("wrk: %.0f of %.0f requests failed or were refused", failed, requests)
	}
	return Sample{Rate: requests / micros * 1e6, P99: p99 * 1e3}, nil
}
