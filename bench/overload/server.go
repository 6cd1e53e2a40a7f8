package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"sync/atomic"
	"time"
)

// serverEnv holds the settings of a copy of this program that is to be the server.
const serverEnv = "WEIR_OVERLOAD_SERVER"

type settings struct {
	Limiter string
	Hashes  int // for each request
	Pool    int // 0 for none
	Query   time.Duration
}

// A server is a process of its own with one core, so that the load does not wait in its scheduler.
type server struct {
	addr string
	slow func(factor int) // makes the pool's queries take that many times as long
}

func withServer(s settings, use func(server) error) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	encoded, _ := json.Marshal(s) // plain fields
	cmd := exec.Command(self)
	cmd.Env, cmd.Stderr = append(os.Environ(), serverEnv+"="+string(encoded), "GOMAXPROCS=1"), os.Stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }() // being killed is the expected result

	srv := server{slow: func(factor int) { fmt.Fprintln(stdin, factor) }}
	if _, err := fmt.Fscanln(stdout, &srv.addr); err != nil {
		return fmt.Errorf("the server did not start: %w", err)
	}
	return use(srv)
}

// serveIfAsked does not return in the server's process, which ends with its parent.
func serveIfAsked() {
	encoded := os.Getenv(serverEnv)
	if encoded == "" {
		return
	}
	var s settings
	if err := json.Unmarshal([]byte(encoded), &s); err != nil {
		log.Fatal(err)
	}
	var slowness atomic.Int64
	pool := make(chan struct{}, s.Pool)
	handler := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		if hash(s.Hashes); s.Pool > 0 {
			pool <- struct{}{}
			time.Sleep(s.Query * time.Duration(max(slowness.Load(), 1)))
			<-pool
		}
	})
	fmt.Println(httptest.NewServer(limit(s.Limiter, handler)).Listener.Addr())
	for {
		var factor int64
		if _, err := fmt.Scanln(&factor); err != nil {
			os.Exit(0)
		}
		slowness.Store(factor)
	}
}

func hash(times int) {
	var sum [sha256.Size]byte
	for range times {
		sum = sha256.Sum256(sum[:])
	}
}

// hashesIn returns how many hashes take d, at the best of a few tries.
func hashesIn(d time.Duration) int {
	const batch = 2000
	best := time.Hour
	for range 20 {
		start := time.Now()
		hash(batch)
		best = min(best, time.Since(start))
	}
	return int(batch * d / best)
}
