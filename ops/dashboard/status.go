package dashboard

import (
	"maps"
	"net/http"
	"slices"

	"github.com/weir/weir/core"
	"github.com/weir/weir/ops/internal/figures"
	"github.com/weir/weir/store"
)

// widePerRule is how many of a rule's overrides for all keys or a plan a status lists.
const widePerRule = 20

type status struct {
	Instance       string        `json:"instance"`
	StepSeconds    float64       `json:"step_seconds"`
	ReloadFailures uint64        `json:"reload_failures"`
	Fleet          figures.Fleet `json:"fleet"`
	Store          storeView     `json:"store"`
	Rules          []ruleView    `json:"rules"`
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

	Total       figures.Counts `json:"total"`
	History     figures.Series `json:"history"`
	Load        *figures.Load  `json:"load,omitempty"`
	MostRefused []refusedView  `json:"most_refused"`
	RefusedLack int64          `json:"most_refused_error"` // the most that the count of any key, listed or not, is too low
	Nearest     []nearView     `json:"nearest"`
}

func (d *dashboard) status(r *http.Request) (status, error) {
	report := make(chan store.Report, 1) // both may have to wait for the store
	go func() { report <- d.lim.StoreReport(r.Context()) }()
	stats := d.lim.Stats()
	view := d.figures.View(r.Context(), stats.Rules)
	s := status{
		Instance: d.figures.Instance, StepSeconds: seconds(figures.Step), ReloadFailures: stats.ReloadFailures,
		Fleet: view.Fleet, Store: storeViewOf(stats, <-report), Rules: []ruleView{},
	}
	overrides := map[string]int{}
	for _, o := range d.inside.Overrides().Live() {
		overrides[o.Rule]++
	}
	for _, rule := range stats.Rules {
		f := view.Rules[rule.Name]
		v := ruleView{
			Name: rule.Name, Keyed: rule.Keyed, Limits: append([]core.Limit{}, rule.Limits...), Plans: rule.Plans,
			FileKeys: rule.Keys, BanSeconds: seconds(rule.Ban), Scope: rule.Scope.String(), Failure: rule.Failure.String(),
			Scale: rule.Scale, DryRun: rule.DryRun, Breaker: rule.HasBreaker, Overrides: overrides[rule.Name], WideOverrides: []*overrideView{},
			Total: f.Total, History: f.History, Load: f.Load, RefusedLack: f.Lack,
		}
		v.MostRefused, v.Nearest = d.listsOf(rule.Name, f)
		wide := d.inside.Overrides().Wide(rule.Name)
		for _, plan := range slices.Sorted(maps.Keys(wide))[:min(len(wide), widePerRule)] {
			v.WideOverrides = append(v.WideOverrides, viewOf(wide[plan]))
		}
		s.Rules = append(s.Rules, v)
	}
	return s, nil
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
