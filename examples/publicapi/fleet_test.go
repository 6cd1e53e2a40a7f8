package main

import (
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/weir/weir/internal/redisserver"
	"github.com/weir/weir/internal/redistest"
)

const secret = "known to the tests only"

// With asProgram set, the test binary is the service.
const asProgram = "PUBLICAPI_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	m.Run()
}

// A fleet is nginx, two instances and Redis, each a process of its own.
type fleet struct {
	url   string
	redis *redistest.Server
	log   *sharedLog
}

// A sharedLog holds what the processes have logged.
type sharedLog struct {
	mu   sync.Mutex
	text []byte
}

func (l *sharedLog) Write(b []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text = append(l.text, b...)
	return len(b), nil
}

func (l *sharedLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return string(l.text)
}

func startFleet(t *testing.T, flags ...string) fleet {
	t.Helper()
	nginx, err := exec.LookPath("nginx")
	need(t, "nginx", err)
	gateway, first, second := freeAddr(t), freeAddr(t), freeAddr(t)
	f := fleet{"http://" + gateway, redistest.Start(t), new(sharedLog)}
	for _, addr := range []string{first, second} {
		args := []string{"-addr", addr, "-redis", f.redis.Addr, "-per-token", "0", "-timeout", "5s"} // a busy machine is no outage
		f.serve(t, addr, os.Args[0], append(args, flags...)...)
	}

	text, err := os.ReadFile("nginx.conf")
	check(t, err)
	ports := strings.NewReplacer("127.0.0.1:8080", gateway, "127.0.0.1:8081", first, "127.0.0.1:8082", second)
	dir := t.TempDir()
	conf := filepath.Join(dir, "nginx.conf")
	check(t, os.WriteFile(conf, []byte(ports.Replace(string(text))), 0o600))
	f.serve(t, gateway, nginx, "-p", dir, "-c", conf, "-g", "master_process off;")
	return f
}

func freeAddr(t *testing.T) string {
	t.Helper()
	port, err := redisserver.ReservePort()
	check(t, err)
	t.Cleanup(func() { port.Close() })
	return port.Addr()
}

// serve runs a program until the test ends, and returns when it listens on addr.
func (f fleet) serve(t *testing.T, addr, program string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = append(os.Environ(), asProgram+"=1", "JWT_SECRET="+secret, "GORACE=halt_on_error=1")
	cmd.Stderr = io.MultiWriter(t.Output(), f.log)
	check(t, cmd.Start())
	t.Cleanup(func() {
		err := cmd.Wait()
		if !cmd.ProcessState.Sys().(syscall.WaitStatus).Signaled() {
			t.Errorf("%s ended by itself: %v", program, err)
		}
	})
	for start := time.Now(); time.Since(start) < 30*time.Second; time.Sleep(10 * time.Millisecond) {
		if conn, err := net.Dial("tcp", addr); err == nil {
			conn.Close()
			return
		}
	}
	t.Fatalf("%s does not listen on %s", program, addr)
}

// A caller sends requests to nginx.
type caller struct {
	t      *testing.T
	url    string
	header http.Header
	client *http.Client
}

// program returns a run of the program that ends by itself.
func program(args ...string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], args...)
	cmd.Env = append(os.Environ(), asProgram+"=1", "JWT_SECRET="+secret, "GORACE=atexit_sleep_ms=0")
	return cmd
}

func (f fleet) customer(t *testing.T, org, key string, flags ...string) caller {
	t.Helper()
	token, err := program(append(flags, "-sign", key, "-org", org)...).Output()
	check(t, err)
	return caller{t, f.url, http.Header{"Authorization": {"Bearer " + strings.TrimSpace(string(token))}}, &http.Client{}}
}

// stranger has no token, and connects from ip.
func (f fleet) stranger(t *testing.T, ip string) caller {
	t.Helper()
	local, err := net.Listen("tcp", net.JoinHostPort(ip, "0"))
	need(t, "a second loopback address", err)
	local.Close()
	dialer := &net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(ip)}}
	return caller{t, f.url, http.Header{}, &http.Client{Transport: &http.Transport{DialContext: dialer.DialContext}}}
}

type reply struct {
	status int
	header http.Header
	body   string
}

func (c caller) open(route, body string) *http.Response {
	c.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	req, err := http.NewRequest(method, c.url+path, strings.NewReader(body))
	check(c.t, err)
	req.Header = c.header
	resp, err := c.client.Do(req)
	check(c.t, err)
	return resp
}

func (c caller) send(route, body string) reply {
	c.t.Helper()
	resp := c.open(route, body)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	check(c.t, err)
	return reply{resp.StatusCode, resp.Header, string(text)}
}

// need skips a test whose machine lacks something, or fails it under CI.
func need(t *testing.T, what string, err error) {
	t.Helper()
	if err != nil && os.Getenv("CI") == "" {
		t.Skipf("this test needs %s: %v", what, err)
	}
	check(t, err)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
