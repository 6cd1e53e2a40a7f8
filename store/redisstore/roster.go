package redisstore

import (
	"context"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/store"
)

// rosterInterval is how often the roster is read while its version stays the same,
// as it does when an instance of an older weir takes another's place.
const rosterInterval = 10 * time.Second

// A roster counts the instances that have each of this one's rules. An instance's
// id ends in the fingerprint of its list of rules, and each list is read only once.
type roster struct {
	rules       []string // escaped and sorted
	fingerprint string
	lists       map[string][]string // by fingerprint
	version     string
	read        time.Time
	sharing     map[string]int
}

// setRules returns the list as Redis holds it, and its fingerprint.
func (r *roster) setRules(names []string) (fingerprint, list string) {
	r.rules = r.rules[:0]
	for _, name := range names {
		r.rules = append(r.rules, url.QueryEscape(name))
	}
	slices.Sort(r.rules)
	r.rules = slices.Compact(r.rules)
	list = strings.Join(r.rules, " ")
	digest := store.DigestOf(list)
	if fingerprint = base64.RawURLEncoding.EncodeToString(digest[:9]); fingerprint != r.fingerprint {
		r.fingerprint, r.read = fingerprint, time.Time{}
	}
	return fingerprint, list
}

// counted returns the version of the roster, or "" if it is to be read again.
func (r *roster) counted(rejoined time.Time) string {
	if time.Since(r.read) > rosterInterval || r.read.Sub(rejoined) <= rejoinTime+pollInterval {
		return ""
	}
	return r.version
}

// countRules takes in the instances' ids. One that names no rules counts for all:
// it is of an older weir, or has only just started.
func (r *roster) countRules(ctx context.Context, f *fleet, version string, ids []any, believeFewer bool) error {
	instances := map[string]int{}
	for i := range ids {
		_, fingerprint, _ := strings.Cut(field[string](ids, i), ":")
		instances[fingerprint]++
	}
	if err := r.readLists(ctx, f, instances); err != nil {
		return err
	}
	sharing := make(map[string]int, len(r.rules))
	for _, rule := range r.rules {
		name, _ := url.QueryUnescape(rule) // setRules escaped it
		for fingerprint, n := range instances {
			list := r.lists[fingerprint]
			if _, has := slices.BinarySearch(list, rule); has || len(list) == 0 {
				sharing[name] += n
			}
		}
		if !believeFewer {
			sharing[name] = max(sharing[name], r.sharing[name])
		}
	}
	r.sharing, r.version, r.read = sharing, version, time.Now()
	return nil
}

// readLists keeps the lists that are in use, and reads those that are new.
func (r *roster) readLists(ctx context.Context, f *fleet, instances map[string]int) error {
	lists := map[string][]string{r.fingerprint: slices.Clone(r.rules)}
	var wanted, keys []string
	for fingerprint := range instances {
		if list, known := r.lists[fingerprint]; known {
			lists[fingerprint] = list
		} else if fingerprint != "" && fingerprint != r.fingerprint {
			wanted, keys = append(wanted, fingerprint), append(keys, f.store.names.rulesKey(fingerprint))
		}
	}
	if r.lists = lists; wanted == nil {
		return nil
	}
	reply, err := f.run(ctx, "rules", keys)
	for i, value := range field[[]any](reply, 0) {
		if list, ok := value.(string); ok && i < len(wanted) {
			lists[wanted[i]] = strings.Fields(list)
		}
	}
	return err
}
