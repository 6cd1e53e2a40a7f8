package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"time"
)

// watch scrapes the metrics and reads a dashboard, until ctx ends.
func (f *soakFleet) watch(ctx context.Context, rnd *rand.Rand) {
	for soakPause(ctx, 200*time.Millisecond) {
		if families, err := f.metrics.Gather(); err != nil {
			f.t.Errorf("scraping: %v", err)
		} else if len(families) > 0 {
			f.saw("scraped")
		}
		if _, err := soakPick(rnd, f.instances...).status(); err != nil {
			f.t.Error(err)
		}
	}
}

type soakStatus struct {
	Fleet struct{ Reporting, Degraded, Owed int }
	Rules []struct {
		Name  string
		Total soakTotal
	}
}

type soakTotal struct{ Allowed, Refused, Failed uint64 }

func (in *soakInstance) status() (s soakStatus, err error) {
	w := httptest.NewRecorder()
	in.dashboard.ServeHTTP(w, httptest.NewRequestWithContext(in.fleet.t.Context(), http.MethodGet, "/limits/api/status", nil))
	if w.Code != http.StatusOK {
		return s, fmt.Errorf("the dashboard answers %d: %s", w.Code, w.Body)
	}
	err = json.NewDecoder(w.Body).Decode(&s)
	return s, err
}

// checkDashboards waits until each shows a sound fleet, and the sum of what its instances have counted.
func (f *soakFleet) checkDashboards() {
	f.t.Helper()
	f.onEach(func(in *soakInstance) error {
		s, err := in.status()
		if err != nil {
			return err
		}
		shown, sums := map[string]soakTotal{}, map[string]soakTotal{}
		for _, r := range s.Rules {
			shown[r.Name] = r.Total
		}
		for _, member := range f.instances {
			for _, r := range member.limiter.Stats().Rules {
				sum := sums[r.Name]
				sums[r.Name] = soakTotal{sum.Allowed + r.Allowed, sum.Refused + r.Refused, sum.Failed + r.Failed}
			}
		}
		if s.Fleet.Reporting != soakInstances || s.Fleet.Degraded+s.Fleet.Owed > 0 || !maps.Equal(shown, sums) {
			return fmt.Errorf("its dashboard shows %+v and %v, and the instances have %v", s.Fleet, shown, sums)
		}
		return nil
	})
}
