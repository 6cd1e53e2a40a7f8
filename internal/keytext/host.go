package keytext

import (
	"net/netip"
	"net/url"
	"strings"
)

// Host returns the key of a URL's host: in lower case, without a final dot, and
// with the port unless it is the scheme's default.
func Host(u *url.URL) string {
	name := strings.ToLower(strings.TrimSuffix(u.Hostname(), "."))
	if strings.Contains(name, ":") {
		if ip, err := netip.ParseAddr(name); err == nil {
			name = ip.Unmap().String()
		}
	}
	if strings.Contains(name, ":") {
		name = "[" + name + "]"
	}
	port := strings.TrimLeft(u.Port(), "0")
	if port == "" || port == defaultPort(u.Scheme) {
		return name
	}
	if rest, ok := strings.CutPrefix(u.Host, name); ok && rest == ":"+port {
		return u.Host
	}
	return name + ":" + port
}

func defaultPort(scheme string) string {
	switch scheme {
	case "http", "ws":
		return "80"
	case "https", "wss":
		return "443"
	}
	return ""
}

// TypedHost returns the key of a host, or of a URL with nothing after its host.
// Without a scheme, ports 80 and 443 are both taken for the default.
func TypedHost(text string) (key string, ok bool) {
	u := url.URL{Host: strings.TrimSpace(text)}
	if scheme, host, found := strings.Cut(u.Host, "://"); found {
		u.Scheme, u.Host = strings.ToLower(scheme), strings.TrimSuffix(host, "/")
	} else if u.Scheme = "https"; strings.HasSuffix(u.Host, ":80") {
		u.Scheme = "http"
	}
	if strings.Count(u.Host, ":") > 1 && u.Host[0] != '[' {
		u.Host = "[" + u.Host + "]"
	}
	name := u.Hostname()
	if strings.Contains(name, ":") {
		if _, err := netip.ParseAddr(name); err != nil {
			return "", false
		}
	}
	return Host(&u), name != "" && !strings.ContainsAny(name, " \t/\\*?#@|[]")
}
