package adopt

import (
	"debug/buildinfo"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/redisserver"
)

// What a user types in their own module, once it has code that imports weir.
const (
	fromCheckout = `go mod edit -require github.com/weir/weir@v0.0.0 -replace github.com/weir/weir=../weir
go mod tidy`

	fromGit = `git config --global url."$URL".insteadOf https://github.com/weir/weir
export GOPRIVATE=github.com/weir/weir
go get github.com/weir/weir
go mod tidy`

	fromProxy = `export GOPROXY="$PROXY,$(go env GOPROXY)" GONOSUMDB=github.com/weir/weir
go get github.com/weir/weir
go mod tidy`
)

// What a user adds before the last step, for a $PART of weir that is a module of its own.
const (
	partFromCheckout = `go mod edit -require github.com/weir/weir/$PART@v0.0.0 -replace github.com/weir/weir/$PART=../weir/$PART`
	partFromGit      = `go get github.com/weir/weir/$PART`
)

var quickStarts = []struct {
	name, framework string
	part            string // if the adapter is a module of its own
	probe           probe
}{
	{"gin", "github.com/gin-gonic/gin", "", probeHTTP},
	{"chi", "github.com/go-chi/chi/v5", "", probeHTTP},
	{"echo", "github.com/labstack/echo/v4", "", probeHTTP},
	{"echo5", "github.com/labstack/echo/v5", "", probeHTTP},
	{"nethttp", "net/http", "", probeHTTP},
	{"fiber", "github.com/gofiber/fiber/v3", "adapters/fiberlimit", probeHTTP},
	{"grpc", "google.golang.org/grpc", "adapters/grpclimit", probeGRPC},
}

// optional matches the modules that a program should link only if it asks for them.
var optional = regexp.MustCompile(`gin-gonic|go-chi|labstack|gofiber|grpc$|redis|prometheus|yaml|jwt|websocket`)

func TestAdoptCommandsAreThoseOfTheReadme(t *testing.T) {
	readme, err := os.ReadFile(filepath.Join(repository, "README.md"))
	check(t, err)
	for _, commands := range []string{fromCheckout, fromGit, partFromCheckout, partFromGit} {
		if !strings.Contains(string(readme), commands) {
			t.Errorf("README.md lacks these lines:\n%s", commands)
		}
	}
}

func TestAdoptQuickStarts(t *testing.T) {
	src := publish(t)
	for _, way := range []struct{ name, commands, forPart, version string }{
		{"checkout", fromCheckout, partFromCheckout, "v0.0.0"},
		{"git", fromGit, partFromGit, src.commit[:12]},
		{"proxy", fromProxy, "", zipVersion}, // which holds only the root module
	} {
		for _, q := range quickStarts {
			commands, version := way.commands, way.version
			if q.part != "" {
				if way.forPart == "" {
					continue
				}
				commands = strings.Replace(commands, "go mod tidy", "PART="+q.part+"\n"+way.forPart+"\ngo mod tidy", 1)
				if way.name == "checkout" {
					version = "" // that of the commit which the part requires
				}
			}
			t.Run(way.name+"/"+q.name, func(t *testing.T) {
				dir := filepath.Join(src.dir, way.name+"-"+q.name)
				src.copyQuickStart(t, q.name, dir)
				shell(t, dir, src.env, "go mod init app\n"+commands)
				shell(t, dir, src.env, "go build")

				binary := filepath.Join(dir, "app")
				brought := shell(t, dir, src.env, "go list -deps -f '{{with .Module}}{{.Path}}{{end}}' "+q.framework)
				checkLinks(t, binary, version, strings.Fields(brought))
				seeRefusal(t, binary, q.probe)
			})
		}
	}
}

// checkLinks checks that a binary has the given version of weir, the modules
// that its framework brings, and no other optional one.
func checkLinks(t *testing.T, binary, version string, brought []string) {
	t.Helper()
	info, err := buildinfo.ReadFile(binary)
	check(t, err)
	for _, path := range append(brought, weir) {
		if !slices.ContainsFunc(info.Deps, func(m *debug.Module) bool { return m.Path == path }) {
			t.Errorf("%s is not linked", path)
		}
	}
	for _, m := range info.Deps {
		if m.Path == weir && !strings.HasSuffix(m.Version, version) {
			t.Errorf("weir is at %s, want %s", m.Version, version)
		}
		if optional.MatchString(m.Path) && !slices.Contains(brought, m.Path) {
			t.Errorf("%s is linked, and the framework does not bring it", m.Path)
		}
	}
}

// seeRefusal runs a quick start, and uses up the limit that it announces.
func seeRefusal(t *testing.T, binary string, ask probe) {
	t.Helper()
	port, err := redisserver.ReservePort()
	check(t, err)
	defer port.Close()
	cmd := exec.CommandContext(t.Context(), binary)
	cmd.Env, cmd.Stderr = append(os.Environ(), "ADDR="+port.Addr()), t.Output()
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test's context has killed it

	get := func() (int, http.Header, error) { return ask(t.Context(), port.Addr()) }
	status, header, err := get()
	for start := time.Now(); err != nil && time.Since(start) < 30*time.Second; status, header, err = get() {
		time.Sleep(10 * time.Millisecond)
	}
	check(t, err)
	limit, err := strconv.Atoi(header.Get("X-RateLimit-Limit"))
	check(t, err)

	passed := 0
	for status == http.StatusOK && passed <= limit {
		passed++
		status, header, err = get()
		check(t, err)
	}
	if passed != limit || status != http.StatusTooManyRequests || header.Get("Retry-After") == "" {
		t.Errorf("%d passed, then %d %v; want %d, then 429 with Retry-After", passed, status, header, limit)
	}
}
