package rows

import (
	"fmt"

	"github.com/weir/weir/bench/internal/measure"
	"github.com/weir/weir/bench/internal/traffic"
	"github.com/weir/weir/core"
	"github.com/weir/weir/match"
)

// scaleFeatures compares each size with a smaller one.
func scaleFeatures() []feature {
	return []feature{
		against(keysTimes(10, "100,000 keys"), keysTimes(1, "10,000 keys")),
		against(keysTimes(100, "1 million keys"), keysTimes(10, "100,000 keys")),
		rules(10, 10),
		against(rules(10, 2), rules(2, 2)),
		against(rules(1000, 2), rules(10, 2), measure.Times(0.5)),
		against(routeRules(1000), routeRules(10), measure.Times(0.5)),
	}
}

func against(f, than feature, goals ...measure.Goal) feature {
	f.than, f.target = &than, goals
	return f
}

func keysTimes(factor int, name string) feature {
	return feature{name: name, job: func(j job) job {
		j.load.Clients *= factor
		return j.known()
	}}
}

// rules is a policy of n rules, each for one path.
func rules(n, matching int) feature {
	return many(fmt.Sprintf("%d rules of which %d match", n, matching), n, matching, match.Path(traffic.Path), func(i int) match.Func {
		return match.Path(fmt.Sprintf("/api/things%d/list", i))
	})
}

// routeRules is a policy of n rules, each for one route.
func routeRules(n int) feature {
	f := many(fmt.Sprintf("%d route rules of which 2 match", n), n, 2, match.Route("GET /api/users/{id}"), func(i int) match.Func {
		return match.Route(fmt.Sprintf("GET /api/things%d/{id}", i))
	})
	f.serve = aroundMux
	return f
}

func many(name string, n, matching int, hit match.Func, miss func(i int) match.Func) feature {
	return feature{name: name, rule: when(hit), more: func(_ *trial, first core.Rule) (more []core.Rule) {
		for i := 1; i < n; i++ {
			r := first
			if r.Name = fmt.Sprint("rule", i); i >= matching {
				r.Match, r.Limits = miss(i), blocked
			}
			more = append(more, r)
		}
		return more
	}}
}
