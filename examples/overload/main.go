// Overload sends a shop three times the requests that its database can serve, first
// with no protection and then with overload.Rule, and compares what becomes of them.
// It uses loopback only, and ends by itself.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"text/tabwriter"
	"time"
)

func main() {
	length := flag.Duration("for", 10*time.Second, "length of each of the two runs, at most 2m")
	flag.Parse()
	if *length < time.Second || *length > 2*time.Minute {
		log.Fatalf("-for must be from 1s to 2m, got %v", *length)
	}
	if err := compare(os.Stdout, *length); err != nil {
		log.Fatal(err)
	}
}

func compare(out io.Writer, length time.Duration) error {
	fmt.Fprintf(out, "capacity %d/s; offering %d/s for %v, twice; a tenth are checkouts\n\n", capacity, 3*capacity, length)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "run\troute\tserved/s\tshed/s\ttimed out/s\tadmitted p50\tadmitted p99")
	for _, run := range []struct {
		name    string
		handler http.Handler
	}{{"no rule", shop()}, {"overload.Rule", protected(shop())}} {
		server := httptest.NewServer(run.handler)
		results, err := surge(server.URL, 3*capacity, length)
		if server.Close(); err != nil {
			return err
		}
		for _, path := range []string{"/checkout", "/browse"} {
			fmt.Fprintf(table, "%s\t%s\t%s\n", run.name, path, summary(results[path], length))
		}
	}
	return table.Flush()
}
