package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/bench/internal/traffic"
)

const costRounds = 9

// printCosts writes the time that each limiter adds to a request of a healthy service:
// the median of some rounds, each of which measures all of them.
func printCosts(out io.Writer, names []string, length time.Duration) error {
	added := map[string][]time.Duration{}
	for range costRounds {
		bare, err := timeRequests("", length)
		if err != nil {
			return err
		}
		for _, name := range names {
			took, err := timeRequests(name, length)
			if err != nil {
				return fmt.Errorf("the cost of %s: %w", name, err)
			}
			added[name] = append(added[name], took-bare)
		}
	}
	fmt.Fprintf(out, "| | target | %s |\n|%s\n| Cost to a request when healthy | under a peer's |", strings.Join(names, " | "), strings.Repeat(" --- |", 2+len(names)))
	for _, name := range names {
		cost := percentile(added[name], 50)
		beaten := slices.ContainsFunc(names, func(peer string) bool { return peer != name && percentile(added[peer], 50) <= cost })
		fmt.Fprintf(out, " %d ns%s |", cost.Nanoseconds(), missed(name, !beaten))
	}
	fmt.Fprintln(out)
	return nil
}

func timeRequests(limiter string, length time.Duration) (each time.Duration, err error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	conn := traffic.NewConn(ctx, limit(limiter, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusOK) })))
	from := &traffic.Client{URL: &url.URL{Path: traffic.Path}}
	n, start := 0, time.Now()
	for ; n%256 != 0 || n == 0 || time.Since(start) < length; n++ {
		if _, err := conn.Send(from); err != nil {
			return 0, err
		}
	}
	return time.Since(start) / time.Duration(n), nil
}
