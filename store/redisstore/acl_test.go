package redisstore_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
)

// documentedACL returns the first ACL SETUSER command of the manual, and the
// rules that its later ones add for a topology or an option that their comment names.
func documentedACL(t *testing.T, needs ...string) []string {
	page, err := os.ReadFile("../../docs/redis.md")
	must(t, err)
	var rules []string
	for _, m := range regexp.MustCompile(`(?m)^# (.*)\nACL SETUSER weir (.*)$`).FindAllStringSubmatch(string(page), -1) {
		if rules == nil || slices.ContainsFunc(needs, func(need string) bool { return strings.Contains(m[1], need) }) {
			rules = append(rules, strings.Fields(m[2])...)
		}
	}
	if rules == nil {
		t.Fatal("docs/redis.md has no ACL")
	}
	return rules
}

func TestDocumentedACL(t *testing.T) {
	onEachTopology(t, func(t *testing.T, start topology) {
		_, name, _ := strings.Cut(t.Name(), "/")
		rules := documentedACL(t, name)
		servers, connect := start(t)
		for _, server := range servers {
			must(t, server.Client().ACLSetUser(t.Context(), "weir", rules...).Err())
		}
		user := redis.UniversalOptions{Username: "weir", Password: "PASSWORD"}
		workTogether(t, connect(user), connect(user))

		for _, server := range servers {
			denials, err := server.Client().Do(t.Context(), "acl", "log").Slice()
			must(t, err)
			for _, denial := range denials {
				// go-redis introduces itself with CLIENT, and carries on if it may not.
				if object := denial.(map[any]any)["object"].(string); !strings.HasPrefix(object, "client") {
					t.Errorf("the ACL denied %s", object)
				}
			}
		}
	})
}

func TestDocumentedACLForTheClientsOptions(t *testing.T) {
	t.Parallel()
	servers, connect := topologies["Cluster"](t)
	for option, o := range map[string]redis.UniversalOptions{"ClientName": {ClientName: "shop"}, "RouteByLatency": {RouteByLatency: true}} {
		for _, server := range servers {
			must(t, server.Client().ACLSetUser(t.Context(), "weir", documentedACL(t, "Cluster", option)...).Err())
		}
		o.Username, o.Password = "weir", "PASSWORD"
		must(t, limiterOn(t, connect(o)).Ping(t.Context()))
	}
}

// A run cannot show that the list has every rare command and no idle one. The
// scripts' text can.
func TestDocumentedACLIsWhatTheScriptsCall(t *testing.T) {
	want := []string{"+eval", "+evalsha", "+hscan", "+info", "+subscribe"} // sent from Go
	files, err := os.ReadDir("lua")
	must(t, err)
	for _, file := range files {
		source, err := os.ReadFile("lua/" + file.Name())
		must(t, err)
		for _, m := range regexp.MustCompile(`(?:call|onSet)\('([A-Z]+)'`).FindAllSubmatch(source, -1) {
			want = append(want, "+"+strings.ToLower(string(m[1])))
		}
	}
	slices.Sort(want)
	got := slices.DeleteFunc(documentedACL(t, "single"), func(rule string) bool { return rule[0] != '+' })
	slices.Sort(got)
	if want = slices.Compact(want); !slices.Equal(got, want) {
		t.Errorf("docs/redis.md allows\n%v, want\n%v", got, want)
	}
}
