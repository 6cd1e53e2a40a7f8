package core

import (
	"context"
	"slices"

	"github.com/weir/weir/internal/work"
	"github.com/weir/weir/keyfunc"
)

// An Outcome is how a request ended, for a rule's Settle function.
type Outcome struct {
	// Request is the request. It is a blank one in a direct call, and for a dropped ticket.
	Request keyfunc.Request

	// Status is the response's. A panic is 500. It is 499 if the client left
	// and the handler wrote nothing or a 5xx; only a report then lowers the cost.
	// It is 200 or 499 for a report that Done bills. Cost is what was charged.
	Status, Cost int

	// Reported is the sum of what the handler gave to [ReportTo] for this rule, or else to [Report], if HasReport.
	Reported  int
	HasReport bool
}

// OnlyStatuses returns a Settle function that counts only responses with one of
// the statuses, such as 401 for failed logins. Every request is charged while it
// runs, so parallel guesses cannot get past the limit.
func OnlyStatuses(statuses ...int) func(Outcome) int {
	if len(statuses) == 0 {
		panic("weir: OnlyStatuses needs a status, such as http.StatusUnauthorized")
	}
	return statusList(slices.Clone(statuses)).settle
}

type statusList []int

func (l statusList) settle(o Outcome) int {
	if slices.Contains(l, o.Status) {
		return o.Cost
	}
	return 0
}

// RefundServerErrors is a Settle function that does not charge for a 5xx.
func RefundServerErrors(o Outcome) int {
	if o.Status >= 500 {
		return 0
	}
	return o.Cost
}

// Reported is a Settle function that charges what the handler gave to [Report].
// If it reported nothing, the charge stands.
func Reported(o Outcome) int {
	if o.HasReport {
		return o.Reported
	}
	return o.Cost
}

// Report adds n, such as the model tokens used, to the figure that Settle
// functions get for the request. ctx is the request's context. The figure is billed
// however the work ends. Report does nothing if n is negative, or no rule settles the request.
func Report(ctx context.Context, n int) { work.Report(ctx, "", n) }

// ReportTo is Report for one rule, such as that for output tokens, which then ignores Report.
func ReportTo(ctx context.Context, rule string, n int) { work.Report(ctx, rule, n) }
