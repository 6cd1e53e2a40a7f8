package dashboard

import (
	"net/http"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/keytext"
	"github.com/weir/weir/internal/sibling"
	"github.com/weir/weir/store"
)

// How many of each rule's keys, and of its overrides for all keys or a plan, a status lists.
const keysPerRule, widePerRule = 10, 20

type status struct {
	Instance       string     `json:"instance"`
	StepSeconds    float64    `json:"step_seconds"`
	ReloadFailures uint64     `json:"reload_failures"`
	Store          storeView  `json:"store"`
	Rules          []ruleView `json:"rules"`
}

type ruleView struct {
	Name       string                  `json:"name"`
	Keyed      bool                    `json:"keyed"`
	Limits     []core.Limit            `json:"limits"`
	Plans      map[string][]core.Limit `json:"plans"`
	FileKeys   int                     `json:"file_keys"`
	BanSeconds float64                 `json:"ban_seconds"`
	Scope      string                  `json:"scope"`
	Failure    string                  `json:"failure"`
	Scale      float64                 `json:"scale"`
	DryRun     bool                    `json:"dry_run"`
	Breaker    bool                    `json:"breaker"`

	Overrides     int             `json:"overrides"`
	WideOverrides []*overrideView `json:"wide_overrides"`

	Total       counts    `json:"total"`
	History     series    `json:"history"`
	MostRefused []keyView `json:"most_refused"`
}

type keyView struct {
	Key          string        `json:"key"`
	Handle       string        `json:"handle"`
	Count        int64         `json:"count"`
	Reason       core.Reason   `json:"reason"` // of the latest refusal
	DryRun       bool          `json:"dry_run"`
	QuietSeconds float64       `json:"quiet_seconds"`
	Override     *overrideView `json:"override,omitempty"`
}

func (d *dashboard) status(r *http.Request) (status, error) {
	report := d.lim.StoreReport(r.Context()) // first, since it may take a second
	past, active := d.history.past(), d.lim.Overrides()
	stats, index := d.lim.Stats(), indexOf(active)
	s := status{
		Instance: d.instance, StepSeconds: seconds(step),
		ReloadFailures: stats.ReloadFailures, Store: storeViewOf(stats, report), Rules: make([]ruleView, len(stats.Rules)),
	}
	byName := map[string]*ruleView{}
	for i, rule := range stats.Rules {
		s.Rules[i] = ruleView{
			Name: rule.Name, Keyed: rule.Keyed, Limits: append([]core.Limit{}, rule.Limits...), Plans: rule.Plans,
			FileKeys: rule.Keys, BanSeconds: seconds(rule.Ban), Scope: rule.Scope.String(), Failure: rule.Failure.String(),
			Scale: rule.Scale, DryRun: rule.DryRun, Breaker: rule.HasBreaker, WideOverrides: []*overrideView{},
			Total: countsOf(rule), History: seriesOf(rule, past), MostRefused: d.mostRefused(rule.Name, index),
		}
		byName[rule.Name] = &s.Rules[i]
	}
	for _, o := range active {
		if rule := byName[o.Rule]; rule != nil {
			if rule.Overrides++; o.Key == "" && len(rule.WideOverrides) < widePerRule {
				rule.WideOverrides = append(rule.WideOverrides, viewOf(o))
			}
		}
	}
	return s, nil
}

func (d *dashboard) mostRefused(rule string, overrides overrideIndex) []keyView {
	list := []keyView{}
	for _, k := range d.refused.most(rule, keysPerRule) {
		shown := keytext.Shorten(k.key)
		if shown != k.key { // its rule may know it for a route, which is no secret
			if r, err := sibling.Of(d.lim).Rule(rule); err == nil {
				_, shown = r.Key(k.key)
			}
		}
		list = append(list, keyView{
			shown, d.handles.seal(k.key), k.count, k.reason, k.dryRun, seconds(k.quiet), overrides.find(target{Rule: rule, Key: shown}),
		})
	}
	return list
}

type storeView struct {
	Shared          bool         `json:"shared"`
	Instances       int          `json:"instances"`
	Degraded        bool         `json:"degraded"`
	DegradedSeconds float64      `json:"degraded_seconds"`
	Keys            int64        `json:"keys"`
	Bytes           int64        `json:"bytes"`
	MaxBytes        int64        `json:"max_bytes"`
	Evictions       uint64       `json:"evictions"`
	Calls           uint64       `json:"calls"`
	CallSeconds     float64      `json:"call_seconds"`
	Errors          uint64       `json:"errors"`
	QueueDepth      int          `json:"queue_depth"`
	Servers         []serverView `json:"servers"`
}

type serverView struct {
	Addr      string `json:"addr"`
	Up        bool   `json:"up"`
	HasMemory bool   `json:"has_memory"`
	Bytes     int64  `json:"bytes"`
	MaxBytes  int64  `json:"max_bytes"`
	Evictions uint64 `json:"evictions"`
}

func storeViewOf(stats core.Stats, report store.Report) storeView {
	v := storeView{
		Shared: stats.Shared, Instances: stats.Instances, Degraded: stats.Degraded, DegradedSeconds: seconds(stats.DegradedTime),
		Keys: report.Keys, Bytes: report.Bytes, MaxBytes: report.MaxBytes, Evictions: report.Evictions,
		Calls: report.Latency.Count, CallSeconds: report.Latency.Sum, Errors: report.Errors, QueueDepth: report.QueueDepth,
		Servers: []serverView{},
	}
	for _, s := range report.Servers {
		v.Servers = append(v.Servers, serverView{s.Addr, s.Up, s.HasMemory, s.Bytes, s.MaxBytes, s.Evictions})
	}
	return v
}
