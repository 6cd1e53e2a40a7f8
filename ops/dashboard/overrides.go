package dashboard

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/overrides"
)

const defaultPage, maxPage = 100, 1000

type overrideView struct {
	ID       string `json:"id"`
	Revision string `json:"revision"` // changes with its limits, and with each block
	target
	Name        string       `json:"name,omitempty"` // of the key's account
	Limits      []core.Limit `json:"limits"`
	Blocks      bool         `json:"blocks"`
	Expires     time.Time    `json:"expires,omitzero"`
	SecondsLeft float64      `json:"seconds_left,omitempty"` // for a client whose clock differs
	Covers      []core.Limit `json:"covers,omitempty"`       // the override that comes back after a block
}

type overridePage struct {
	Total     int             `json:"total"`
	Offset    int             `json:"offset"`
	Overrides []*overrideView `json:"overrides"`
}

func targetOf(o *overrides.Entry) target {
	return target{o.Rule, o.Label, o.Plan, o.Digest == "" && o.Plan == ""}
}

// viewOf returns nil for nil.
func viewOf(o *overrides.Entry) *overrideView {
	if o == nil {
		return nil
	}
	v := &overrideView{
		ID: o.ID(), Revision: o.Revision(), target: targetOf(o), Name: o.Name,
		Limits: o.Limits, Blocks: o.Blocks(), Expires: o.Expires.UTC().Round(time.Second),
	}
	if under := o.Covers(); under != nil {
		v.Covers = under.Limits
	}
	if !o.Expires.IsZero() {
		v.SecondsLeft = seconds(time.Until(o.Expires))
	}
	return v
}

func seconds(d time.Duration) float64 { return float64(d.Milliseconds()) / 1000 }

// listOverrides puts the widest first: those for all keys, then plans, then keys.
func (d *dashboard) listOverrides(r *http.Request) (overridePage, error) {
	query, active := r.URL.Query(), slices.Collect(maps.Values(d.inside.Overrides().Live()))
	offset, err := number(query, "offset", 0, 1<<30)
	if err != nil {
		return overridePage{}, err
	}
	count, err := number(query, "count", defaultPage, maxPage)
	if err != nil {
		return overridePage{}, err
	}
	if rule := query.Get("rule"); rule != "" {
		active = slices.DeleteFunc(active, func(o *overrides.Entry) bool { return o.Rule != rule })
		// Another instance may have overrides for a rule that this one lacks.
		if _, err := d.rule(rule); err != nil && len(active) == 0 {
			return overridePage{}, err
		}
	}
	slices.SortFunc(active, func(a, b *overrides.Entry) int {
		return cmp.Or(cmp.Compare(a.Label, b.Label), cmp.Compare(a.Plan, b.Plan), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Digest, b.Digest))
	})
	list := overridePage{Total: len(active), Offset: offset, Overrides: []*overrideView{}}
	for _, o := range active[min(offset, len(active)):min(offset+count, len(active))] {
		list.Overrides = append(list.Overrides, viewOf(o))
	}
	return list, nil
}

func number(query url.Values, name string, otherwise, most int) (int, error) {
	if !query.Has(name) {
		return otherwise, nil
	}
	n, err := strconv.Atoi(query.Get(name))
	if err != nil || n < 0 || n > most {
		return 0, fmt.Errorf("%q must be a whole number from 0 to %d", name, most)
	}
	return n, nil
}
