package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/internal/redisserver"
	"github.com/weir/weir/internal/redistest"
)

// released is the commit that wrote stored format 1.
const released = "19b134b"

// A process is a running testdata/instance.
type process struct {
	t   *testing.T
	url string
}

type processStats struct {
	Pages, Sold, Instances int
	DegradedTime           time.Duration
}

func shell(t *testing.T, dir, commands string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", commands)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s\n%v\n%s", commands, err, out)
	}
}

func buildInstance(t *testing.T) (binary string) {
	binary = filepath.Join(t.TempDir(), "instance")
	shell(t, ".", fmt.Sprintf("go build -trimpath -o %q ./testdata/instance", binary))
	return binary
}

// buildReleasedInstance needs a checkout with its history.
func buildReleasedInstance(t *testing.T) (binary string) {
	dir := t.TempDir()
	shell(t, "..", fmt.Sprintf("git archive -o %[1]q/weir.tar %s; cp -R e2e/testdata/instance %[1]q", dir, released))
	shell(t, dir, "tar -xf weir.tar; GOWORK=off go build -trimpath -o released ./instance")
	return filepath.Join(dir, "released")
}

func startProcess(t *testing.T, binary string, servers []string, args ...string) process {
	port, err := redisserver.ReservePort()
	redisMust(t, err)
	cmd := exec.CommandContext(t.Context(), binary, append(args, "-addr", port.Addr(), "-redis", strings.Join(servers, ","))...)
	cmd.Stderr = t.Output()
	redisMust(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Wait(), port.Close() }) // the end of the test's context has killed it
	p := process{t, "http://" + port.Addr()}
	redisWithin(t, redisPatience, "the process listens", func() bool { return p.try("/stats", new(processStats)) == nil })
	return p
}

func (p process) try(path string, answer any) error {
	resp, err := http.Get(p.url + path)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return json.NewDecoder(resp.Body).Decode(answer)
}

func get[T any](p process, path string) (answer T) {
	p.t.Helper()
	redisMust(p.t, p.try(path, &answer))
	return answer
}

func (p process) passes(rule, key string, tries int) (passed int) {
	p.t.Helper()
	for range tries {
		if get[string](p, "/take/"+rule+"/"+key) == "allowed" {
			passed++
		}
	}
	return passed
}

func awaitProcesses(t *testing.T, fleet ...process) {
	t.Helper()
	for _, p := range fleet {
		redisWithin(t, redisPatience, "the processes see each other", func() bool { return get[processStats](p, "/stats").Instances == len(fleet) })
	}
}

func eachTopology(t *testing.T, f func(t *testing.T, servers []string)) {
	t.Run("single", func(t *testing.T) { f(t, []string{redistest.Start(t).Addr}) })
	t.Run("Cluster", func(t *testing.T) { f(t, redistest.StartCluster(t, 3, 0, "--cluster-node-timeout", "30000").Addrs()) })
}

// Three processes have far more work than the machine has cores, and Redis is well.
func TestAFlashSaleIsNoOutage(t *testing.T) {
	binary := buildInstance(t)
	eachTopology(t, func(t *testing.T, servers []string) {
		fleet := []process{startProcess(t, binary, servers), startProcess(t, binary, servers), startProcess(t, binary, servers)}
		awaitProcesses(t, fleet...)
		var loading sync.WaitGroup
		for _, p := range fleet {
			loading.Go(func() {
				wrk := exec.CommandContext(t.Context(), "sh", "-c", "ulimit -n 2048; exec wrk -t1 -c1000 -d4s --timeout 30s "+p.url+"/sale")
				if wrk.Stderr = os.Stderr; wrk.Run() != nil {
					t.Error("wrk failed")
				}
			})
		}
		loading.Wait()
		var sum processStats
		for _, p := range fleet {
			s := get[processStats](p, "/stats")
			sum.Pages, sum.Sold, sum.DegradedTime = sum.Pages+s.Pages, sum.Sold+s.Sold, sum.DegradedTime+s.DegradedTime
		}
		if t.Logf("%+v", sum); sum.Sold != 100 || sum.DegradedTime != 0 || sum.Pages < 1000 {
			t.Errorf("%+v; want 100 sold of thousands of pages, and no time degraded", sum)
		}
	})
}

func TestTheReleaseAndThisVersionShareARedis(t *testing.T) {
	t.Parallel()
	oldBinary, newBinary := buildReleasedInstance(t), buildInstance(t)
	rules := []string{"window", "wide", "log", "fixed", "token", "concurrent", "estimate", "ban"}
	eachTopology(t, func(t *testing.T, servers []string) {
		old := startProcess(t, oldBinary, servers, "-timeout", "30s")
		for _, rule := range rules {
			old.passes(rule, "earlier", 13)
		}
		old.passes("ban", "bot", 21)
		want(t, "the release blocks a key", get[bool](old, "/block/window/blocked"), true)

		fresh := startProcess(t, newBinary, servers, "-timeout", "30s")
		want(t, "the release's block", get[string](fresh, "/take/window/blocked"), "can never fit")
		want(t, "the release's ban", get[string](fresh, "/take/ban/bot"), "banned")
		awaitProcesses(t, old, fresh)
		for _, rule := range rules {
			want(t, rule+": left of what the release counted", fresh.passes(rule, "earlier", 10), 7)
			passed := 0
			for range 8 {
				passed += fresh.passes(rule, "both", 2) + old.passes(rule, "both", 1)
			}
			want(t, rule+": admitted in turns", passed, 20)
		}

		want(t, "this version resets a key", get[bool](fresh, "/reset/window/both"), true)
		redisWithin(t, redisRecovery, "the release hears of it", func() bool { return old.passes("window", "both", 1) == 1 })
		want(t, "left after that", old.passes("window", "both", 10)+fresh.passes("window", "both", 10), 19)
		want(t, "this version blocks a key", get[bool](fresh, "/block/fixed/later"), true)
		redisWithin(t, redisRecovery, "the release obeys", func() bool { return get[string](old, "/take/fixed/later") == "can never fit" })
	})
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
