package work

import (
	"net/http"
	"slices"

	"github.com/weir/weir/internal/guard"
	"github.com/weir/weir/internal/request"
	"github.com/weir/weir/internal/rulelog"
	"github.com/weir/weir/keyfunc"
)

// A Rule is what ending work needs to know of a core.Rule.
type Rule struct {
	Name      string
	Settle    func(Outcome) int // may be nil
	ByStatus  bool              // Settle is known to ignore reports
	Stock     bool              // Settle is known to ignore the request
	TakesCost bool              // a cost that is given for the whole policy is about this rule
	Log       *rulelog.Log
}

// Outcome is core.Outcome, which documents it.
type Outcome struct {
	Request      keyfunc.Request
	Status, Cost int
	Reported     int
	HasReport    bool
}

// A bill returns what a rule is to charge in the end, given what it has charged.
type bill func(r *Rule, cost int) int

// Settle corrects the rules that take a cost to n, and with 0 all of them, unless the
// work has been settled.
func (w *Work) Settle(n int) error {
	return w.close(settling, guard.Excluded, func(r *Rule, cost int) int {
		if n == 0 || r.TakesCost {
			return n
		}
		return cost
	})
}

// Finish ends the work with an HTTP status, and settles each rule by its function.
func (w *Work) Finish(req *request.State, status int) {
	w.end(settling, w.verdict(status), func(r *Rule, cost int) int {
		if r.Settle == nil {
			return cost
		}
		o := w.outcome(r, req, status, cost)
		return final(r, o, o.Status != StatusClientLeft)
	})
}

// Done ends the work without a status, and bills what has been reported. req may be nil.
func (w *Work) Done(req *request.State) { w.end(0, w.verdict(http.StatusOK), w.reported(req)) }

// reported bills the rules that have a report. The charge of any other stands.
func (w *Work) reported(req *request.State) bill {
	return func(r *Rule, cost int) int {
		if _, has := w.Notes.Reported(r.Name); !has || r.Settle == nil || r.ByStatus {
			return cost
		}
		if !slices.Contains(w.billed, r) {
			w.billed = append(w.billed, r)
		}
		return final(r, w.outcome(r, req, 0, cost), false)
	}
}

// final asks a rule's function. Where the status is not the handler's own, only a report
// lowers the cost: leaving early must not make a guess at a password free.
func final(r *Rule, o Outcome, trueStatus bool) int {
	n := r.Settle(o)
	byReport := o.HasReport && !r.ByStatus && (n > 0 || o.Reported == 0)
	if n < 0 || n < o.Cost && !trueStatus && !byReport {
		return o.Cost
	}
	return n
}

func (w *Work) outcome(r *Rule, req *request.State, status, cost int) Outcome {
	o := Outcome{Status: w.status(status), Cost: cost}
	o.Reported, o.HasReport = w.Notes.Reported(r.Name)
	if r.Stock {
		return o
	}
	if req == nil {
		blank, _ := http.NewRequestWithContext(w.ctx, http.MethodGet, "/", http.NoBody) // constant and valid
		req = &request.State{HTTP: blank}
	}
	o.Request = keyfunc.Request(request.NewView(req))
	return o
}

// setFinalCosts asks once for each rule. What has been billed by a report can only rise.
func (w *Work) setFinalCosts(b bill) {
	charges, floors := w.held.Charges, len(w.billed)
	for i := range charges {
		ch, r := &charges[i], w.held.Rules[i]
		if i > 0 && ch.Rule == charges[i-1].Rule {
			ch.Final = charges[i-1].Final
		} else if ch.Final = b(r, ch.Cost); slices.Contains(w.billed[:floors], r) {
			ch.Final = max(ch.Final, ch.Cost)
		}
	}
}
