package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/redisserver"
)

const minSeconds, maxSeconds = 5, 300

// A record is what happened in a sale.
type record struct {
	visits []visit

	// Redis was certainly down between these times. Both are 0 if it was never stopped.
	killed, restarted time.Duration
}

// run holds a sale on the Redis at address, or on a private one if that is empty.
func run(ctx context.Context, address string, seconds int, chart *chart) (*record, error) {
	if seconds < minSeconds || seconds > maxSeconds {
		return nil, fmt.Errorf("-seconds must be from %d to %d, got %d", minSeconds, maxSeconds, seconds)
	}
	var private *redisserver.Server
	if address == "" {
		var err error
		if private, err = redisserver.Start(); err != nil {
			return nil, fmt.Errorf("%w, or name a running server with -redis", err)
		}
		defer private.Close()
		address = private.Addr
	}
	options, err := parseAddress(address)
	if err != nil {
		return nil, err
	}
	namespace := "flashsale-" + rand.Text()[:8]
	shops := make([]*shop, instances)
	for i := range shops {
		shops[i] = openShop(*options, namespace)
		defer shops[i].close()
		if err := shops[i].limiter.Ping(ctx); err != nil {
			return nil, fmt.Errorf("cannot use the Redis at %s: %w", options.Addr, err)
		}
	}
	if err := awaitFleet(ctx, shops); err != nil {
		return nil, err
	}
	chart.heading(private != nil)
	rec, err := sell(ctx, shops, private, seconds, chart)
	if err == nil {
		chart.summary(rec.visits)
	}
	return rec, err
}

func parseAddress(address string) (*redis.Options, error) {
	if !strings.Contains(address, "://") {
		address = "redis://" + address
	}
	options, err := redis.ParseURL(address)
	if _, quotesURL := errors.AsType[*url.Error](err); quotesURL {
		err = errors.New("it is not a URL") // the original would show the password
	}
	if err != nil {
		return nil, fmt.Errorf("-redis: %w; write host:port or redis://host:port", err)
	}
	return options, nil
}

// awaitFleet waits until each instance has seen the others, and so knows its share.
func awaitFleet(ctx context.Context, shops []*shop) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	for _, s := range shops {
		for s.limiter.Stats().Instances != instances {
			if !sleepUntil(ctx, time.Now().Add(20*time.Millisecond)) {
				return fmt.Errorf("the instances have not found each other through Redis: %w", ctx.Err())
			}
		}
	}
	return nil
}

// sell lets the crowd in and draws each second. A private Redis is down for the
// middle fifth of the sale. If ctx ends, so does the sale.
func sell(ctx context.Context, shops []*shop, private *redisserver.Server, seconds int, chart *chart) (rec *record, err error) {
	client := &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 3 * inFlight}}
	defer client.CloseIdleConnections()
	c := &crowd{shops: shops, client: client, start: time.Now(), length: time.Duration(seconds) * time.Second}
	ctx, closeDoors := context.WithCancel(ctx)
	var rushing sync.WaitGroup
	rushing.Go(func() { c.rush(ctx) })

	rec = new(record)
	for second := 1; second <= seconds && err == nil; second++ {
		if !sleepUntil(ctx, c.start.Add(time.Duration(second)*time.Second)) {
			break
		}
		chart.row(second, c.answeredIn(second))
		switch {
		case private != nil && second == seconds*2/5:
			private.Kill()
			rec.killed = time.Since(c.start)
			chart.event("Redis is killed: each instance serves its share")
		case private != nil && second == seconds*3/5:
			rec.restarted = time.Since(c.start)
			if err = private.Restart(); err == nil {
				chart.event("Redis starts again, empty")
			}
		}
	}
	closeDoors()
	rushing.Wait()
	rec.visits = c.visits
	return rec, err
}
