package adopt

import (
	"path/filepath"
	"strings"
	"testing"
)

const otelProgram = `package main

import (
	"fmt"

	"go.opentelemetry.io/otel/metric/noop"

	"github.com/weir/weir/core"
	"github.com/weir/weir/ops/otellimit"
)

func main() {
	_, err := otellimit.Register(core.New(), noop.NewMeterProvider())
	fmt.Println(err)
}
`

func TestAdoptOtellimitFromGit(t *testing.T) {
	src := publish(t)
	dir := filepath.Join(src.dir, "service")
	write(t, filepath.Join(dir, "main.go"), []byte(otelProgram))
	shell(t, dir, src.env, "go mod init app\n"+strings.Replace(fromGit, "go mod tidy", "PART=ops/otellimit\n"+partFromGit+"\ngo mod tidy", 1))
	if got := shell(t, dir, src.env, "go run ."); got != "<nil>" {
		t.Errorf("Register returned %s", got)
	}
}
