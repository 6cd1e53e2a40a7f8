package redisstore

import (
	"encoding/base64"
	"net/url"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/micros"
	"github.com/weir/weir/store"
)

// Everything in this file is part of the stored format, version 1.

// tags are the hash tags of a Cluster. Tag i lies in the middle of the i-th of
// 16 equal ranges of slots, so any even split of the slots splits the tags
// evenly. They are few, so that the callers of a batch share scripts.
var tags = [...]string{
	"04s", "003", "pt6", "4x6", "0ay", "0e9", "4mt", "4i4",
	"265", "22u", "c0h", "6zp", "gio", "od7", "6o2", "6kr",
}

// fleetTag is the tag of the keys that the instances share.
const fleetTag = 0

func tagOf(key store.Digest) int { return int(key[0]) % len(tags) }

var braces = strings.NewReplacer("%", "%25", "{", "%7B", "}", "%7D")

// names makes the key names of one namespace.
type names struct {
	prefixes [len(tags)]string
	bell     string
	recalls  string
	records  string
}

func newNames(namespace string) (n names) {
	root := braces.Replace(namespace) + ":weir1:"
	for i, tag := range tags {
		n.prefixes[i] = root + "{" + tag + "}:"
	}
	n.bell, n.recalls = root+"bell", root+"recalls"
	n.records = n.prefixes[fleetTag] + "records"
	return n
}

// appendRecord appends the name of a rule and key's record.
func (n *names) appendRecord(b []byte, tag int, rule string, key store.Digest) []byte {
	b = append(append(b, n.prefixes[tag]...), url.QueryEscape(rule)...)
	return base64.RawURLEncoding.AppendEncode(append(b, ':'), key[:])
}

// hasSet reports whether a limit keeps a sorted set beside its record.
func hasSet(l store.Limit) bool {
	return l.Algorithm() == store.AlgSlidingLog || l.Algorithm() == store.AlgConcurrent
}

// appendSetSuffix turns the name of a record into that of a limit's sorted set.
func appendSetSuffix(b []byte, l store.Limit) []byte {
	if l.Algorithm() == store.AlgConcurrent {
		return append(b, ":slots"...)
	}
	return strconv.AppendInt(append(b, ":log"...), micros.Of(l.Window()), 10)
}

// fleetKeys returns the first KEYS of fleet.lua.
func (n *names) fleetKeys() []string {
	prefix := n.prefixes[fleetTag]
	return []string{n.records, prefix + "events", prefix + "instances", prefix + "@joined"}
}

// boardKeys returns the KEYS of board.lua.
func (n *names) boardKeys() []string {
	return []string{n.records, n.prefixes[fleetTag] + "@notes", n.prefixes[fleetTag] + "@authors"}
}

// rulesKey returns the name of the list of rules that has a fingerprint.
func (n *names) rulesKey(fingerprint string) string {
	return n.prefixes[fleetTag] + "@rules:" + fingerprint
}
