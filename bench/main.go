// Bench runs weir beside other rate limiters, and prints a Markdown table.
// README.md has the commands and the method.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/weir/weir/bench/internal/earlier"
	"github.com/weir/weir/bench/internal/measure"
	"github.com/weir/weir/bench/internal/report"
	"github.com/weir/weir/bench/internal/rows"
)

type options struct {
	bench                         rows.Bench
	pattern, profile, svg, beside string
	rounds                        int
	wide, wrk, redis, list, all   bool
}

func main() {
	if err := run(os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parse(args []string) (*options, error) {
	var o options
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.StringVar(&o.pattern, "rows", "", "run only the rows whose name matches this `regexp`, in either case")
	flags.IntVar(&o.rounds, "rounds", 5, "how often to measure each limiter")
	flags.DurationVar(&o.bench.Time, "time", 200*time.Millisecond, "the length of one measurement")
	flags.BoolVar(&o.all, "peers", false, "show every peer, and run the slow ones in every round too")
	flags.StringVar(&o.profile, "cpuprofile", "", "run no peers, and write a CPU profile to this `file`")
	flags.StringVar(&o.svg, "svg", "", "write a chart of the ratios to this `file`")
	flags.StringVar(&o.beside, "beside", "", "also run each row on weir as it was at this git `commit`")
	flags.BoolVar(&o.wide, "wide", false, "time every limit, key function and rule feature instead")
	flags.BoolVar(&o.wrk, "wrk", false, "load a real server with wrk instead")
	flags.BoolVar(&o.redis, "redis", false, "run the rows on Redis that have targets instead, those under wrk too")
	flags.BoolVar(&o.list, "list", false, "print the rows' names, and run nothing")
	flags.BoolVar(&o.bench.Quick, "quick", false, "shrink the work to check that it runs; the figures mean nothing")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if flags.NArg() > 0 {
		return nil, fmt.Errorf("unexpected argument %q; choose rows with -rows", flags.Arg(0))
	}
	if o.redis && (o.wide || o.wrk) {
		return nil, errors.New("-redis goes with neither -wide nor -wrk")
	}
	if o.rounds < 1 || o.bench.Time <= 0 {
		return nil, fmt.Errorf("-rounds and -time must be positive, got %d and %v", o.rounds, o.bench.Time)
	}
	return &o, nil
}

func (o *options) rows() ([]measure.Row, error) {
	pattern, err := regexp.Compile("(?i)" + o.pattern)
	if err != nil {
		return nil, fmt.Errorf("-rows: %w", err)
	}
	var all []measure.Row
	if o.wide {
		all = o.bench.Wide()
	}
	if o.wrk {
		all = append(all, o.bench.Wrk()...)
	}
	if o.redis {
		all = append(all, o.bench.OnRedis()...)
	}
	if all == nil {
		all = o.bench.Standard()
	}
	all = slices.DeleteFunc(all, func(r measure.Row) bool { return !pattern.MatchString(r.Name) })
	if len(all) == 0 {
		return nil, fmt.Errorf("no row matches %q; -list prints their names", o.pattern)
	}
	return all, nil
}

// sharedFlags returns the flags that make an earlier commit's bench do the same work,
// which may take it two runs.
func (o *options) sharedFlags() [][]string {
	flags := func(wrk bool) []string {
		return []string{fmt.Sprint("-wide=", o.wide), fmt.Sprint("-wrk=", wrk), fmt.Sprint("-quick=", o.bench.Quick), fmt.Sprint("-time=", o.bench.Time)}
	}
	if o.redis {
		return [][]string{flags(false), flags(true)}
	}
	return [][]string{flags(o.wrk)}
}

func run(args []string, out io.Writer) (err error) {
	o, err := parse(args)
	if err != nil {
		return err
	}
	chosen, err := o.rows()
	if err != nil {
		return err
	}
	if o.list {
		for _, row := range chosen {
			fmt.Fprintln(out, row.Name)
		}
		return nil
	}
	defer func() { err = errors.Join(err, o.bench.Close()) }()

	if o.beside != "" {
		old, err := earlier.Build(o.beside)
		if err != nil {
			return err
		}
		defer old.Remove()
		for _, flags := range o.sharedFlags() {
			if err := old.Join(chosen, flags); err != nil {
				return err
			}
		}
	}
	entrants := measure.Everybody
	if o.profile != "" {
		entrants = measure.Weir | measure.Bare
		var profile bytes.Buffer
		if err := pprof.StartCPUProfile(&profile); err != nil {
			return err
		}
		defer func() {
			pprof.StopCPUProfile()
			err = errors.Join(err, os.WriteFile(o.profile, profile.Bytes(), 0o644))
		}()
	}
	scores, err := o.tabulate(out, chosen, entrants)
	if o.svg != "" {
		var svg bytes.Buffer
		err = errors.Join(err, report.Chart(&svg, scores), os.WriteFile(o.svg, svg.Bytes(), 0o644))
	}
	return err
}

// tabulate prints each row as it ends. A row that fails does not stop the others.
func (o *options) tabulate(out io.Writer, chosen []measure.Row, entrants measure.Class) (scores []measure.Score, failed error) {
	fmt.Fprint(out, report.TableHead)
	for _, row := range chosen {
		result, err := measure.Run(row, o.rounds, entrants, o.all)
		if err != nil {
			fmt.Fprintf(out, "| %s | **failed** | | | | | | |\n", row.Name)
			failed = errors.Join(failed, err)
			continue
		}
		for _, s := range result.Scores() {
			fmt.Fprint(out, report.TableLines(s, o.all))
			scores = append(scores, s)
		}
	}
	fmt.Fprintf(out, "\nMedians of up to %d rounds of %v. %s, %s/%s, %d cores%s.\n",
		o.rounds, o.bench.Time, runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), o.bench.Servers())
	return scores, failed
}
