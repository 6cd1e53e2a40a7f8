// Overload offers a server three times what it can serve, under weir's overload rule
// and under two peers, and prints a Markdown table. ../README.md has the method.
//
// It is a program of its own because importing aegis starts goroutines that poll the CPU.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"time"
)

type options struct {
	rows, limiters     *regexp.Regexp
	other              setUp
	calm, surge, after time.Duration
	load, top          float64
	seed               uint64
	trace              bool
}

func main() {
	serveIfAsked()
	if err := run(os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "overload:", err)
		os.Exit(1)
	}
}

func parse(args []string) (*options, error) {
	o := &options{rows: regexp.MustCompile(""), limiters: regexp.MustCompile("")}
	flags := flag.NewFlagSet("overload", flag.ExitOnError)
	flags.TextVar(o.rows, "rows", o.rows, "run only the tables that match this `regexp`: tuned/cpu, tuned/pool, tuned/slows, the same for other/, and cost")
	flags.TextVar(o.limiters, "limiters", o.limiters, "run only those of weir, failsafe-go and aegis that match this `regexp`")
	flags.IntVar(&o.other.pool, "pool", 16, "how many connections the other pool has")
	flags.DurationVar(&o.other.query, "query", 45*time.Millisecond, "how long a request keeps a connection of the other pool")
	flags.DurationVar(&o.other.cpu, "cpu", 7*time.Millisecond, "how long the other CPU-bound handler computes")
	flags.DurationVar(&o.calm, "calm", 2*time.Second, "the time before the surge; 0 starts the server in it")
	flags.DurationVar(&o.surge, "surge", 10*time.Second, "the length of the surge")
	flags.DurationVar(&o.after, "after", 4*time.Second, "the time after the surge")
	flags.Float64Var(&o.load, "load", 3, "the surge, as a multiple of the capacity")
	flags.Float64Var(&o.top, "top", 0.1, "the share of the requests that have the top priority")
	flags.Uint64Var(&o.seed, "seed", 1, "of the times at which requests are sent")
	flags.BoolVar(&o.trace, "trace", false, "also print each second of each run")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	switch {
	case o.other.pool < 1 || o.other.query < time.Millisecond || o.other.cpu < 100*time.Microsecond:
		return nil, errors.New("-pool must be at least 1, -query at least 1ms and -cpu at least 100us")
	case o.calm < 0 || o.surge <= 0 || o.after < 0 || o.calm+o.surge+o.after > 5*time.Minute:
		return nil, errors.New("-surge must be positive, -calm and -after not negative, and the three at most 5m together")
	case !(o.load > 0 && o.load <= 20 && o.top >= 0 && o.top <= 1):
		return nil, errors.New("-load must be above 0 and at most 20, and -top from 0 to 1")
	}
	return o, nil
}

func run(args []string, out io.Writer) error {
	o, err := parse(args)
	if err != nil {
		return err
	}
	names := slices.DeleteFunc(slices.Clone(limiterNames), func(name string) bool { return !o.limiters.MatchString(name) })
	for _, s := range slices.Concat(tuned.scenarios(o, "tuned"), o.other.scenarios(o, "other")) {
		if !o.rows.MatchString(s.name) {
			continue
		}
		if err := s.measure(); err != nil {
			return err
		}
		var scores []score
		for _, name := range names {
			results, err := s.run(name)
			if err != nil {
				return fmt.Errorf("%s under %s: %w", s.name, name, err)
			}
			if scores = append(scores, s.score(name, results)); o.trace {
				trace(out, name, results)
			}
		}
		s.print(out, scores)
	}
	if o.rows.MatchString("cost") {
		return printCosts(out, names, o.surge/60)
	}
	return nil
}
