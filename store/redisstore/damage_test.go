package redisstore_test

import (
	"context"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/core"
	"github.com/weir/weir/internal/redistest"
	"github.com/weir/weir/store"
	"github.com/weir/weir/store/redisstore"
)

// The ways in which a key can go bad, as Lua on KEYS[1].
var damages = map[string]string{
	"a list":        `redis.call('DEL', KEYS[1]) redis.call('RPUSH', KEYS[1], 'x')`,
	"a hash":        `redis.call('DEL', KEYS[1]) redis.call('HSET', KEYS[1], 'x', 'y')`,
	"a foreign set": `redis.call('DEL', KEYS[1]) redis.call('ZADD', KEYS[1], 1, 'x')`,
	"text":          `redis.call('SET', KEYS[1], string.rep('some text ', 30))`,
	"a number":      `redis.call('SET', KEYS[1], '7')`,
	"empty":         `redis.call('SET', KEYS[1], '')`,
	"zeros":         `redis.call('SET', KEYS[1], string.rep('\0', 77))`,
	"ones":          `redis.call('SET', KEYS[1], string.rep('\255', 77))`,
	"cut short":     `local v = redis.pcall('GET', KEYS[1]) redis.call('SET', KEYS[1], type(v) == 'string' and v:sub(1, -9) or 'x')`,
	"evicted":       `redis.call('DEL', KEYS[1])`,
}

func TestBadCounterHarmsNobodyElseAndHeals(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	admin := server.Client()
	for _, limit := range append(everyLimit(5), core.LeakyBucket(1, time.Hour, 4)) {
		for name, damage := range damages {
			for _, sets := range []bool{false, true} {
				must(t, admin.FlushAll(t.Context()).Err())
				s := redisstore.New(admin, "shop")
				take := func(key string) (store.Charge, error) {
					charges := []store.Charge{{Rule: "api", Key: key, Limit: limit, Cost: 1, MaxWait: 24 * time.Hour}}
					err := s.ApplyWithin(context.Background(), patience, store.Take, charges)
					return charges[0], err
				}
				for range 3 {
					_, err := take("client7")
					must(t, err)
				}
				for _, key := range counters(t, admin) {
					if sets == (strings.Contains(key, ":log") || strings.HasSuffix(key, ":slots")) {
						must(t, admin.Eval(t.Context(), damage+" return 1", []string{key}).Err())
					}
				}

				together(16, func(key string) {
					if ch, err := take(key); key != "client7" && (err != nil || !ch.Taken || ch.Remaining != 4) {
						t.Errorf("%v, %s (set: %v): %s got %+v, %v", limit, name, sets, key, ch.Result, err)
					}
				})
				taken := 0
				for range 10 {
					ch, err := take("client7")
					if err != nil {
						t.Fatalf("%v, %s (set: %v): the counter stays bad: %v", limit, name, sets, err)
					}
					if ch.Taken {
						taken++
					}
				}
				if errors := s.Report(t.Context()).Errors; taken < 1 || taken > 5 || errors > 0 {
					t.Errorf("%v, %s (set: %v): %d more passed, want 1 to 5; %d calls failed", limit, name, sets, taken, errors)
				}
			}
		}
	}
}

// Whatever becomes of a counter with a few wrong bytes, its script must not fail or hang.
func TestRandomDamageNeverFailsTheScript(t *testing.T) {
	t.Parallel()
	admin := redistest.Start(t).Client()
	random := rand.New(rand.NewPCG(1, 2))
	for _, limit := range append(everyLimit(5)[:4], store.Monthly(5)) {
		must(t, admin.FlushAll(t.Context()).Err())
		s := redisstore.New(admin, "shop")
		var charges []store.Charge
		apply := func(op store.Op) error { return s.ApplyWithin(context.Background(), patience, op, charges) }
		for range 3 {
			charges = []store.Charge{{Rule: "api", Key: "ann", Limit: limit, Cost: 1, Final: 9}}
			must(t, apply(store.Take))
		}
		must(t, apply(store.Settle)) // leaves debt
		key := keysLike(t, admin, "*:api:*[^0]")[0]
		whole := admin.Get(t.Context(), key).Val()

		for range 600 {
			value := []byte(whole)
			for range 1 + random.IntN(3) {
				value[random.IntN(len(value))] = byte(random.Uint32())
			}
			must(t, admin.Set(t.Context(), key, value, redis.KeepTTL).Err())
			if err := apply(store.Take); !s.Healthy() {
				t.Fatalf("%v: %x: %v", limit, value, err)
			}
		}
	}
}
