package redisstore

import (
	"errors"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/store"
)

const grantFix = `give the user what "ACL" in docs/redis.md lists`

// setupFaults are the errors that no waiting mends, by the phrases that servers use for them.
var setupFaults = []struct {
	phrases    []string
	cause, fix string
}{
	{deniedPhrases, "Redis denies a permission", grantFix},
	{
		[]string{"WRONGPASS", "NOAUTH", "invalid password", "without any password configured"},
		"Redis refuses the user or the password", "correct Username and Password in the client's options",
	},
	{
		[]string{"global variable 'struct'"},
		"the server's Lua has no struct library, as in miniredis", "use a real Redis, or in tests share one memstore.New() between limiters",
	},
	{
		[]string{"unknown command 'eval", "unknown command `eval", "unsupported command 'eval"},
		"the server runs no scripts", "use Redis 6.2 or later, or Valkey, with EVAL and EVALSHA enabled",
	},
	{[]string{"cluster support disabled"}, "the client is for a Cluster and the server is not one", "use redis.NewClient"},
	{[]string{"DB index is out of range", "SELECT is not allowed"}, "the server has no such database", "correct DB in the client's options"},
}

var deniedPhrases = []string{"NOPERM", "ACL failure", "user executing the script", "has no permissions"}

func mentions(err error, phrases []string) bool {
	for _, phrase := range phrases {
		if strings.Contains(err.Error(), phrase) {
			return true
		}
	}
	return false
}

func isDenied(err error) bool { return mentions(err, deniedPhrases) }

func setupError(cause string, err error, fix string) error {
	return fmt.Errorf("redisstore: %w: %s (%w); %s", store.ErrSetup, cause, err, fix)
}

// explain adds the cause and the fix to an error of go-redis's that is no outage.
func (s *Store) explain(err error) error {
	if err == nil || errors.Is(err, store.ErrSetup) {
		return err
	}
	if _, moved := redis.IsMovedError(err); moved {
		if _, cluster := s.routes.inner.(*redis.ClusterClient); !cluster {
			return setupError("the server is one node of a Cluster", err, "use redis.NewClusterClient")
		}
	}
	for _, fault := range setupFaults {
		if mentions(err, fault.phrases) {
			return setupError(fault.cause, err, fault.fix)
		}
	}
	return err
}
