package adopt

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"
)

const (
	repository = "../.."
	weir       = "github.com/weir/weir"
	zipVersion = "v0.1.0"
)

// snapshot commits the work tree on top of the repository's history, which has the
// commit that nested modules require. A shallow clone has not, so they get a new one.
// Go orders commits by their dates, so the snapshot is the later whatever the clock says.
const snapshot = `git config --global safe.directory '*'
git init -q -b main
if [ "$(git -C "$HISTORY" rev-parse --is-shallow-repository)" = false ]; then
	git fetch -q --no-tags "$HISTORY" HEAD; git reset -q FETCH_HEAD
else
	git add -A; git commit -qm first; bash scripts/pin
fi
export GIT_COMMITTER_DATE="$(($(git log --format=%ct | sort -n | tail -1) + 1)) +0000"
git add -A; git commit -q --allow-empty -m snapshot; git rev-parse HEAD`

// A source is the work tree as a checkout, a git repository and a module
// proxy, all in one temporary directory.
type source struct {
	dir    string // holds the checkout, "weir", and the users' modules beside it
	commit string

	// env keeps this copy of weir out of the user's module cache and git
	// configuration. Other modules come from the user's proxy.
	env []string
}

func publish(t *testing.T) source {
	t.Helper()
	s := source{dir: t.TempDir()}
	checkout := filepath.Join(s.dir, "weir")
	copyWorkTree(t, checkout)
	writeProxy(t, checkout, filepath.Join(s.dir, "proxy"))

	gitConfig := filepath.Join(s.dir, "gitconfig")
	write(t, gitConfig, []byte("[user]\nname = adopt\nemail = adopt@example.com\n"))
	users := func(setting string) string { return shell(t, ".", nil, "go env "+setting) }
	s.env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "GIT_") || strings.HasPrefix(v, "GO") && !strings.HasPrefix(v, "GOROOT=")
	})
	s.env = append(s.env,
		"GIT_CONFIG_GLOBAL="+gitConfig, "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file",
		"GOENV=off", "GOWORK=off", "GOTOOLCHAIN=local", "GOSUMDB="+users("GOSUMDB"),
		"GOMODCACHE="+filepath.Join(s.dir, "modcache"),
		// The user's cache only saves downloads: it may hold nothing.
		"GOPROXY=file://"+users("GOMODCACHE")+"/cache/download,"+users("GOPROXY"),
		// With -trimpath, what one run compiles serves the next, in another directory.
		"GOCACHE="+users("GOCACHE"), "GOFLAGS="+users("GOFLAGS")+" -trimpath -modcacherw -ldflags=-w",
		"URL=file://"+checkout, "PROXY=file://"+filepath.Join(s.dir, "proxy"),
	)
	if shell(t, s.dir, s.env, "git config --global user.name || true") != "adopt" {
		t.Fatal("this git ignores GIT_CONFIG_GLOBAL, so the test would change your configuration; it needs git 2.32")
	}
	history, err := filepath.Abs(repository)
	check(t, err)
	s.commit = shell(t, checkout, append(s.env, "HISTORY="+history), snapshot)
	return s
}

// copyWorkTree copies what "git add -A" would commit.
func copyWorkTree(t *testing.T, to string) {
	t.Helper()
	names := shell(t, repository, nil, "git ls-files -z --cached --others --exclude-standard")
	for name := range strings.SplitSeq(strings.TrimSuffix(names, "\x00"), "\x00") {
		text, err := os.ReadFile(filepath.Join(repository, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue // deleted, and not yet committed
		}
		check(t, err)
		write(t, filepath.Join(to, name), text)
	}
}

func writeProxy(t *testing.T, checkout, proxy string) {
	t.Helper()
	goMod, err := os.ReadFile(filepath.Join(checkout, "go.mod"))
	check(t, err)
	var archive strings.Builder
	check(t, zip.CreateFromDir(&archive, module.Version{Path: weir, Version: zipVersion}, checkout))
	for name, text := range map[string]string{
		"list":               zipVersion + "\n",
		zipVersion + ".info": `{"Version":"` + zipVersion + `"}`,
		zipVersion + ".mod":  string(goMod),
		zipVersion + ".zip":  archive.String(),
	} {
		write(t, filepath.Join(proxy, weir, "@v", name), []byte(text))
	}
}

func (s source) copyQuickStart(t *testing.T, name, to string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(s.dir, "weir", "examples", name, "main.go"))
	check(t, err)
	write(t, filepath.Join(to, "main.go"), text)
}

// shell runs commands up to the first that fails, and returns their output.
// They give way to the tests beside this one, which have real deadlines.
func shell(t *testing.T, dir string, env []string, commands string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "nice", "sh", "-ec", commands)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, env, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s\n%v\n%s", commands, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func write(t *testing.T, path string, text []byte) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, text, 0o600))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
