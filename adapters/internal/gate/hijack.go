package gate

import (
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

// canHijack also looks beneath w, as http.ResponseController does. A handler that had
// to do so itself would go around the Watch.
func canHijack(w http.ResponseWriter) bool {
	for {
		switch next := w.(type) {
		case http.Hijacker:
			return true
		case interface{ Unwrap() http.ResponseWriter }:
			w = next.Unwrap()
		default:
			return false
		}
	}
}
