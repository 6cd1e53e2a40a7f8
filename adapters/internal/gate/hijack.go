package gate

import (
	"bufio"
	"errors"
	"net"
	"net/http"
	"runtime"
	"syscall"

	"github.com/weir/weir/core"
)

// Hold returns a hijacked connection that keeps the tickets' Concurrent slots
// until it is closed, or is dropped and collected. With no slots it returns conn.
func Hold(conn net.Conn, tickets []*core.Ticket) net.Conn {
	var releases []func()
	for _, t := range tickets {
		if release := t.KeepSlots(); release != nil {
			releases = append(releases, release)
		}
	}
	if releases == nil {
		return conn
	}
	held := &heldConn{Conn: conn, releases: releases}
	// A release may wait for the store, which a cleanup must not.
	held.cleanup = runtime.AddCleanup(held, func(releases []func()) { go callAll(releases) }, releases)
	return held
}

func callAll(releases []func()) {
	for _, release := range releases {
		release()
	}
}

type heldConn struct {
	net.Conn
	releases []func() // each may be called more than once
	cleanup  runtime.Cleanup
}

func (c *heldConn) Close() error {
	c.cleanup.Stop()
	defer callAll(c.releases)
	return c.Conn.Close()
}

// Read and Write keep c from being collected while a call on it is blocked.
func (c *heldConn) Read(b []byte) (int, error) {
	defer runtime.KeepAlive(c)
	return c.Conn.Read(b)
}

func (c *heldConn) Write(b []byte) (int, error) {
	defer runtime.KeepAlive(c)
	return c.Conn.Write(b)
}

// NetConn returns the connection underneath, as tls.Conn's method does.
func (c *heldConn) NetConn() net.Conn { return c.Conn }

// CloseWrite is what httputil.ReverseProxy looks for, to pass on a half close.
func (c *heldConn) CloseWrite() error {
	if conn, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return conn.CloseWrite()
	}
	return errors.ErrUnsupported
}

// SyscallConn is for WebSocket servers that poll the descriptor themselves.
func (c *heldConn) SyscallConn() (syscall.RawConn, error) {
	if conn, ok := c.Conn.(syscall.Conn); ok {
		return conn.SyscallConn()
	}
	return nil, errors.ErrUnsupported
}

// hidesHijacker reports whether w can be hijacked only by unwrapping it, as
// http.ResponseController does. That would go around a Watch.
func hidesHijacker(w http.ResponseWriter) bool {
	for depth := 0; ; depth++ {
		switch next := w.(type) {
		case http.Hijacker:
			return depth > 0
		case interface{ Unwrap() http.ResponseWriter }:
			w = next.Unwrap()
		default:
			return false
		}
	}
}

// controlled brings such a writer's Hijack to the front.
type controlled struct{ http.ResponseWriter }

func (w controlled) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return http.NewResponseController(w.ResponseWriter).Hijack()
}

func (w controlled) Flush()                      { _ = w.FlushError() } // a Flusher has no way to tell
func (w controlled) FlushError() error           { return http.NewResponseController(w.ResponseWriter).Flush() }
func (w controlled) Unwrap() http.ResponseWriter { return w.ResponseWriter }
