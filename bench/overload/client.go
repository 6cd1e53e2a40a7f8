package main

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"time"
)

const patience = 5 * time.Second

// A result is one request. Its status is 0 if the client gave up.
type result struct {
	due, took time.Duration // due counts from the start of the surge
	top       bool
	status    int
}

// A client opens as many connections as it needs, and keeps them. It is lighter than
// net/http's, since it shares the machine with the server.
type client struct {
	addr string
	mu   sync.Mutex
	idle []conn
	err  error // the first, other than a timeout
}

type conn struct {
	net.Conn
	reader *bufio.Reader
}

// get counts from when the request was due, so that a late start hides no delay.
func (c *client) get(due time.Time, wait time.Duration, top bool) (status int, took time.Duration) {
	status, err := c.exchange(due.Add(wait), top)
	if err != nil && !os.IsTimeout(err) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.err == nil {
			c.err = err
		}
	}
	return status, time.Since(due)
}

func (c *client) exchange(deadline time.Time, top bool) (status int, err error) {
	cn, err := c.connect(deadline)
	if err != nil {
		return 0, err
	}
	target := "/"
	if top {
		target += "?" + topQuery
	}
	var resp *http.Response
	_, err = io.WriteString(cn, "GET "+target+" HTTP/1.1\r\nHost: bench\r\n\r\n")
	if err = errors.Join(err, cn.SetReadDeadline(deadline)); err == nil {
		resp, err = http.ReadResponse(cn.reader, nil)
	}
	if err == nil {
		err = resp.Body.Close() // which reads it to its end
	}
	if err != nil {
		cn.Close()
		return 0, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle = append(c.idle, cn)
	return resp.StatusCode, nil
}

func (c *client) connect(deadline time.Time) (conn, error) {
	c.mu.Lock()
	if last := len(c.idle) - 1; last >= 0 {
		defer c.mu.Unlock()
		cn := c.idle[last]
		c.idle = c.idle[:last]
		return cn, nil
	}
	c.mu.Unlock()
	cn, err := (&net.Dialer{Deadline: deadline}).Dial("tcp", c.addr)
	return conn{cn, bufio.NewReaderSize(cn, 512)}, err
}

// close needs every request to have ended.
func (c *client) close() error {
	for _, cn := range c.idle {
		cn.Close()
	}
	return c.err
}

// saturate keeps some callers busy for a time. It returns how many requests were
// answered in a second, and how long each took.
func (c *client) saturate(callers int, length time.Duration) (perSecond float64, times []time.Duration) {
	var all sync.WaitGroup
	start := time.Now()
	for range callers {
		all.Go(func() {
			for time.Since(start) < length {
				_, took := c.get(time.Now(), patience, false)
				c.mu.Lock()
				times = append(times, took)
				c.mu.Unlock()
			}
		})
	}
	all.Wait()
	return float64(len(times)) / time.Since(start).Seconds(), times
}
