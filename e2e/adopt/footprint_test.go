package adopt

import (
	"path/filepath"
	"strings"
	"testing"
)

// A service with the oldest Chi and go-redis that weir takes, and other clients from 2025.
const (
	serviceModules = `github.com/go-chi/chi/v5@v5.3.2 github.com/redis/go-redis/v9@v9.17.2 ` +
		`github.com/prometheus/client_golang@v1.23.2 go.mongodb.org/mongo-driver/v2@v2.2.2`

	serviceCode = `package main

import (
	_ "github.com/go-chi/chi/v5"
	_ "github.com/prometheus/client_golang/prometheus"
	_ "github.com/redis/go-redis/v9"
	_ "go.mongodb.org/mongo-driver/v2/mongo"
)
`
)

// mostAdded bounds the modules that weir brings into that service's graph. Most
// are Gin's: they are listed there, and neither downloaded nor linked.
const mostAdded = 40

func TestAdoptUpgradesNoClientOfAService(t *testing.T) {
	src := publish(t)
	dir := filepath.Join(src.dir, "service")
	write(t, filepath.Join(dir, "clients.go"), []byte(serviceCode))
	shell(t, dir, src.env, "go mod init app\nfor m in "+serviceModules+"; do go mod edit -require $m; done\ngo mod tidy")
	before := src.graph(t, dir)

	src.copyQuickStart(t, "chi", dir)
	shell(t, dir, src.env, fromCheckout)
	after := src.graph(t, dir)

	for m := range strings.FieldsSeq(serviceModules) {
		if path, want, _ := strings.Cut(m, "@"); after[path] != want {
			t.Errorf("%s went from %s to %s", path, want, after[path])
		}
	}
	added := 0
	for path, version := range after {
		if was, ok := before[path]; !ok {
			added++
		} else if was != version {
			t.Logf("%s went from %s to %s", path, was, version)
		}
	}
	t.Logf("chilimit brings %d modules into a graph of %d", added, len(before))
	if added > mostAdded {
		t.Errorf("want at most %d: give what needs the others a module of its own", mostAdded)
	}
}

// graph returns the version of each module in the build list of the one in dir.
func (s source) graph(t *testing.T, dir string) map[string]string {
	t.Helper()
	versions := map[string]string{}
	for m := range strings.FieldsSeq(shell(t, dir, s.env, "go list -m -f '{{.Path}}@{{.Version}}' all")) {
		path, version, _ := strings.Cut(m, "@")
		versions[path] = version
	}
	return versions
}
