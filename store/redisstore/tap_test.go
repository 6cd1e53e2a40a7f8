package redisstore_test

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
)

// A tap is a go-redis Dialer whose connections can fail at an exact point. It
// knows a decision by the rule name "api" in its keys.
type tap struct {
	loseReply      atomic.Bool  // the next decision runs, and then its connection is cut
	loseBatchReply atomic.Bool  // the same for the next write of five or more decisions
	swallow        atomic.Bool  // the next decision's connection goes silent
	swallowSource  atomic.Bool  // so does that of each decision that brings the script's source
	epoch          atomic.Int64 // connections from an earlier epoch are silent
	gate           sync.RWMutex // while it is locked, decisions wait to be written

	writes atomic.Int64 // that carried a decision
	last   atomic.Pointer[[]byte]
}

func (tp *tap) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	return &tappedConn{Conn: conn, tap: tp, epoch: tp.epoch.Load()}, nil
}

type tappedConn struct {
	net.Conn
	tap         *tap
	epoch       int64
	cut, silent atomic.Bool
}

func (c *tappedConn) Write(p []byte) (int, error) {
	if decisions := bytes.Count(p, []byte("}:api:")); decisions > 0 {
		c.tap.last.Store(new(bytes.Clone(p)))
		c.tap.writes.Add(1)
		c.tap.gate.RLock()
		defer c.tap.gate.RUnlock()
		c.cut.Store(c.tap.loseReply.Swap(false) || decisions > 4 && c.tap.loseBatchReply.Swap(false))
		if c.tap.swallow.Swap(false) {
			c.silent.Store(true)
		}
	}
	if c.tap.swallowSource.Load() && bytes.Contains(p, []byte("function require(")) {
		c.silent.Store(true)
	}
	if c.silent.Load() || c.epoch < c.tap.epoch.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func (c *tappedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err == nil && c.cut.Load() {
		_ = c.Close()
		return 0, io.EOF
	}
	return n, err
}
