package rulelog

import "github.com/weir/weir/internal/request"

// Mistakes that show only when a request comes. Each is logged once per rule.
var (
	EmptyKey = &request.Mistake{
		Problem: "a request has an empty key, and shares one counter with all such requests",
		Fix:     "check that the key function's source (a header, a parameter, a user, a given key) is there when the limiter runs, or fall back with keyfunc.First(..., keyfunc.IP())",
	}
	SlotsWithoutEnd = &request.Mistake{
		Problem: "an override, an account or the limit file has a concurrency limit, which Allow and Wait cannot release; they use only the rates",
		Fix:     "take the concurrency limit out, or call Acquire",
	}
	SkipsMatch = &request.Mistake{
		Problem: "a direct call has no request for the rule's Match, and skips the rule",
		Fix:     "name the rules that apply in Call.Rules, give the Call a Request, or use a policy without matches",
	}
	SkipsLimitsFor = &request.Mistake{
		Problem: "a direct call has no request for the rule's LimitsFor, and gets the plan's limits",
		Fix:     "use Rule.Account, which every way in asks, or give the Call a Request",
	}
	SkipsPlan = &request.Mistake{
		Problem: "a direct call has no request for the rule's Plan function, and gets the rule's own limits",
		Fix:     "use Rule.Account, or call Acquire or Do and name the plan in Call.Plan",
	}
	SkipsCost = &request.Mistake{
		Problem: "a direct call has no request for the rule's Cost function, and costs 1",
		Fix:     "give the cost to AllowN or WaitN, or in Call.Cost or Call.Costs",
	}
	NoPlan = &request.Mistake{
		Problem: "the rule has plans but no Plan function, so middleware never uses them",
		Fix:     "set Rule.Account or Rule.Plan to a function that names the plan",
	}
	Unsettled = &request.Mistake{
		Problem: "a ticket from Check ended with Done alone, so the rule's Settle function did not run",
		Fix:     "call ticket.Finish(status) or ticket.Settle(cost) first",
	}
	TwoQueues = &request.Mistake{
		Problem: "a request meets two leaky buckets, and cannot wait for this one",
		Fix:     "give the rules matches that do not overlap, or make one a token bucket",
	}
)
