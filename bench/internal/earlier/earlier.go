// Package earlier runs rows on weir as it was at an earlier commit. One program cannot
// hold two versions of a module, so that commit's own bench is built and asked.
package earlier

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/bench/internal/measure"
)

// A Bench is the bench of a commit, built in a temporary directory.
type Bench struct{ commit, dir string }

// Build takes a commit from the repository that holds the working directory.
func Build(commit string) (*Bench, error) {
	root, err := output("", "git", "rev-parse", "--show-toplevel")
	if err != nil {
		return nil, fmt.Errorf("-beside needs a git checkout of weir: %w", err)
	}
	dir, err := os.MkdirTemp("", "weir-earlier-")
	if err != nil {
		return nil, err
	}
	b, archive := &Bench{commit, dir}, filepath.Join(dir, "weir.tar")
	for _, step := range [][]string{
		{"git", "-C", strings.TrimSpace(root), "archive", "-o", archive, "--end-of-options", commit},
		{"tar", "-xf", archive},
		{"go", "-C", "bench", "build", "-o", b.program()},
	} {
		if _, err := output(dir, step...); err != nil {
			b.Remove()
			return nil, err
		}
	}
	return b, nil
}

// Remove deletes what Build made.
func (b *Bench) Remove() { _ = os.RemoveAll(b.dir) }

func (b *Bench) program() string { return filepath.Join(b.dir, "bench.exe") }

func (b *Bench) run(flags []string, more ...string) (string, error) {
	return output("", slices.Concat([]string{b.program()}, flags, more)...)
}

// Join adds an entrant and a line to each row that the commit has too, and that
// first gives a time or a rate.
func (b *Bench) Join(rows []measure.Row, flags []string) error {
	list, err := b.run(flags, "-list")
	if err != nil {
		return err
	}
	names := strings.Split(list, "\n")
	for i, row := range rows {
		first := row.Lines[0]
		if !slices.Contains(names, row.Name) || first.Added || first.Metric != measure.Time && first.Metric != measure.Rate {
			continue
		}
		entrant := measure.Entrant{Name: "weir at " + b.commit, Class: measure.Earlier, Measure: func() (measure.Sample, error) {
			table, err := b.run(flags, "-rounds=1", "-rows=^"+regexp.QuoteMeta(row.Name)+"$")
			if err != nil {
				return nil, err
			}
			value, err := firstFigure(table)
			return measure.Sample{first.Metric: value}, err
		}}
		rows[i].Entrants = func() []measure.Entrant { return append(row.Entrants(), entrant) }
		rows[i].Lines = append(slices.Clip(row.Lines), measure.Line{Name: "beside " + b.commit, Metric: first.Metric, Against: measure.Earlier})
	}
	return nil
}

var (
	figure = regexp.MustCompile(`\| ([\d.]+) ?(ns|µs|ms|k/s) \|`)
	units  = map[string]float64{"ns": 1, "µs": 1e3, "ms": 1e6, "k/s": 1e3}
)

// firstFigure reads weir's figure from the first line of a table.
func firstFigure(table string) (float64, error) {
	m := figure.FindStringSubmatch(table)
	if m == nil {
		return 0, errors.New("no time or rate in the table:\n" + table)
	}
	value, err := strconv.ParseFloat(m[1], 64)
	return value * units[m[2]], err
}

func output(dir string, command ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Stderr, cmd.Env = dir, &stderr, append(os.Environ(), "GOWORK=off")
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", strings.Join(command, " "), err, stderr.String())
	}
	return string(out), nil
}
