package main

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"
)

// patience is how long a client waits. It also bounds the requests in flight.
const patience = 3 * time.Second

var client = &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: 4096}}

type result struct {
	status int // 0: the client gave up
	took   time.Duration
	err    error
}

// get counts from when the request was due, so that a late start hides no delay.
func get(url string, due time.Time) result {
	resp, err := client.Get(url)
	if err == nil {
		_, err = io.Copy(io.Discard, resp.Body)
		resp.Body.Close()
	}
	switch {
	case os.IsTimeout(err):
		return result{took: time.Since(due)}
	case err != nil:
		return result{err: err}
	}
	return result{status: resp.StatusCode, took: time.Since(due)}
}

// surge sends requests on a fixed schedule, whether or not earlier ones have been
// answered, and returns the results by path.
func surge(url string, perSecond int, length time.Duration) (map[string][]result, error) {
	defer client.CloseIdleConnections()
	var (
		requests sync.WaitGroup
		mu       sync.Mutex
		results  = map[string][]result{}
		err      error
	)
	start := time.Now()
	for i := range int(float64(perSecond) * length.Seconds()) {
		due, path := start.Add(time.Duration(i)*time.Second/time.Duration(perSecond)), "/browse"
		if i%10 == 0 {
			path = "/checkout"
		}
		time.Sleep(time.Until(due))
		requests.Go(func() {
			r := get(url+path, due)
			mu.Lock()
			defer mu.Unlock()
			results[path], err = append(results[path], r), cmp.Or(err, r.err)
		})
	}
	requests.Wait()
	return results, err
}

// summary counts a request that timed out as admitted, since it was not told otherwise.
func summary(results []result, length time.Duration) string {
	counts := map[int]float64{}
	var admitted []time.Duration
	for _, r := range results {
		counts[r.status] += 1 / length.Seconds()
		if r.status != http.StatusServiceUnavailable {
			admitted = append(admitted, r.took)
		}
	}
	slices.Sort(admitted)
	return fmt.Sprintf("%.0f\t%.0f\t%.0f\t%s\t%s",
		counts[http.StatusOK], counts[http.StatusServiceUnavailable], counts[0], percentile(admitted, 50), percentile(admitted, 99))
}

func percentile(sorted []time.Duration, p int) string {
	if len(sorted) == 0 {
		return "-"
	}
	took := sorted[(len(sorted)*p+99)/100-1]
	if took >= patience {
		return fmt.Sprint("over ", patience)
	}
	return took.Round(time.Millisecond).String()
}
