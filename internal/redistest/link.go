package redistest

import (
	"bytes"
	"context"
	"net"
	"time"
)

// Distant returns a go-redis Dialer whose servers are a round trip away.
func Distant(roundTrip time.Duration) func(ctx context.Context, network, addr string) (net.Conn, error) {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		time.Sleep(roundTrip)
		conn, err := new(net.Dialer).DialContext(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		c := &distantConn{Conn: conn, delay: roundTrip, packets: make(chan packet, 1024)}
		c.open, c.close = context.WithCancel(context.Background())
		go c.deliver()
		return c, nil
	}
}

// A distantConn puts all of the delay on the way out. What was written still
// arrives after Close.
type distantConn struct {
	net.Conn
	delay   time.Duration
	packets chan packet
	open    context.Context
	close   context.CancelFunc
}

type packet struct {
	due  time.Time
	data []byte
}

func (c *distantConn) Write(p []byte) (int, error) {
	if c.open.Err() != nil {
		return 0, net.ErrClosed
	}
	c.packets <- packet{time.Now().Add(c.delay), bytes.Clone(p)}
	return len(p), nil
}

func (c *distantConn) Close() error {
	c.close()
	return nil
}

func (c *distantConn) deliver() {
	defer c.Conn.Close()
	for len(c.packets) > 0 || c.open.Err() == nil {
		select {
		case p := <-c.packets:
			time.Sleep(time.Until(p.due))
			_, _ = c.Conn.Write(p.data) // the reader sees a broken connection
		case <-c.open.Done():
		}
	}
}
