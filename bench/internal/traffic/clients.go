// Package traffic makes requests. It is seeded, so every entrant gets the same ones.
package traffic

import (
	"encoding/binary"
	"math/rand/v2"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
)

// Path is what a client asks for unless it is told otherwise.
const Path = "/api/users/42"

// A Client is the source of a request.
type Client struct {
	IP         string
	RemoteAddr string
	User       any // a string, which the request's context holds under [UserKey]
	Header     http.Header
	URL        *url.URL
}

// UserKey is where authentication has left a client's User.
type UserKey struct{}

// IPv4 returns the ith of 2³⁰ different addresses, scattered over 128.0.0.0/2.
func IPv4(i int) netip.Addr {
	var a [4]byte
	binary.BigEndian.PutUint32(a[:], 1<<31|uint32(i+1)*2654435761%(1<<30))
	return netip.AddrFrom4(a)
}

// IPv6 returns a full-length address in the ith /56 of 2001:db8::/32.
func IPv6(i int) netip.Addr {
	var a [16]byte
	binary.BigEndian.PutUint64(a[:], 0x20010db8<<32|uint64(i)<<8|1)
	binary.BigEndian.PutUint64(a[8:], uint64(i+1)*0x9e3779b97f4a7c15)
	return netip.AddrFrom16(a)
}

// Keys returns the first n IPv4 addresses as text.
func Keys(n int) []string {
	keys := make([]string, n)
	for i := range keys {
		keys[i] = IPv4(i).String()
	}
	return keys
}

// Clients returns n clients, each with its own address and user.
func Clients(n int, address func(int) netip.Addr) []Client {
	header := http.Header{"Accept": {"*/*"}, "Accept-Encoding": {"gzip"}, "User-Agent": {"bench"}}
	target := &url.URL{Path: Path}
	clients := make([]Client, n)
	for i := range clients {
		clients[i] = Client{
			IP:         address(i).String(),
			RemoteAddr: netip.AddrPortFrom(address(i), uint16(32768+i%28000)).String(),
			User:       "user-" + strconv.Itoa(i),
			Header:     header,
			URL:        target,
		}
	}
	return clients
}

// Set gives the client a header that others do not share.
func (c *Client) Set(name, value string) {
	c.Header = c.Header.Clone()
	c.Header.Set(name, value)
}

// Skewed draws ten requests for each client by Zipf's law with exponent 1.1, so that
// a few clients make most of them.
func Skewed[C any](clients []C) []C {
	zipf := rand.NewZipf(seeded(), 1.1, 1, uint64(len(clients)-1))
	drawn := make([]C, 10*len(clients))
	for i := range drawn {
		drawn[i] = clients[zipf.Uint64()]
	}
	return drawn
}

// Tokens returns a function that gives the ith of n random keys of a length. They
// overlap in one string, so they take a byte each and make no garbage.
func Tokens(n, length int) func(i int) string {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
	random := seeded()
	letters := make([]byte, n+length)
	for i := range letters {
		letters[i] = alphabet[random.IntN(len(alphabet))]
	}
	text := string(letters)
	return func(i int) string { return text[i : i+length] }
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }
