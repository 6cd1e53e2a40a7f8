package figures

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/core"
	"github.com/weir/weir/keyfunc"
)

func newRecorder() *Recorder {
	lim := core.New()
	lim.Policy(core.By("r", keyfunc.Given(), core.PerHour(1)))
	return Of(lim)
}

func TestTheErrorBoundHolds(t *testing.T) {
	const refusals = 30_000
	for name, pick := range map[string]func(*rand.Rand) int{
		"few":    func(r *rand.Rand) int { return r.IntN(300) },
		"even":   func(r *rand.Rand) int { return r.IntN(6000) },
		"skewed": func(r *rand.Rand) int { return int(math.Pow(1e6, r.Float64())) },
		"flood":  func(r *rand.Rand) int { return r.Int() },
	} {
		synctest.Test(t, func(t *testing.T) {
			r, random, truth := newRecorder(), rand.New(rand.NewPCG(1, 2)), map[string]int64{}
			for i := range refusals {
				key := fmt.Sprint("key-", pick(random))
				truth[key]++
				if r.addRefusal("r", key, 1, false, nil); i%10_000 == 0 {
					time.Sleep(12 * time.Second)
				}
			}
			for _, room := range []int{noteKeys, fleetKeys / 100} {
				n := r.note(room)
				f, counts := n.Rules["r"], map[string]int64{}
				for _, k := range f.Refused {
					counts[k.Whole] = k.Count
				}
				for key, want := range truth {
					if got := counts[key]; got > want || got < want-f.Lack {
						t.Fatalf("%s: a key has %d of %d, with a bound of %d", name, got, want, f.Lack)
					}
				}
				data, _ := json.Marshal(n)
				t.Logf("%s, room for %d: the bound is %d, in %d bytes", name, room, f.Lack, len(data))
				if f.Lack > refusals/400 || name == "few" && f.Lack > 0 || len(data) > 100*room+5000 {
					t.Error("want a bound of at most a 400th, and 100 bytes a key")
				}
			}
			if name == "skewed" {
				time.Sleep(window)
				if f := r.note(noteKeys).Rules["r"]; f.Lack != 0 || len(f.Refused) > 0 {
					t.Errorf("after the window, %d keys and a bound of %d", len(f.Refused), f.Lack)
				}
			}
		})
	}
}

func TestNotesAreAddedUpByTheirAge(t *testing.T) {
	of := func(age time.Duration, refused ...uint64) note {
		return note{age: age, Rules: map[string]*Rule{"r": {
			History: Series{Refused: refused}, Refused: []Refused{{Client: Client{Label: "a"}, Count: 1, Quiet: 295}},
			Load: &Load{Limit: 8, Limiting: 1, Shed: map[int]uint64{-1: 5}},
		}}}
	}
	notes := []note{of(1900*time.Millisecond, 1, 2, 3), of(100*time.Millisecond, 10, 20, 30), of(7*time.Second, 900, 100, 200), {}}
	sum := sumOf(core.RuleStats{Name: "r", Load: new(core.Load)}, notes, 5)
	if want := []uint64{100, 200, 1, 12, 53}; !slices.Equal(sum.History.Refused, want) {
		t.Errorf("the history is %v, want %v", sum.History.Refused, want)
	}
	// The third instance has stopped, and its key's refusals have since left the window.
	if want := (&Load{Limit: 16, Limiting: 2, Shed: map[int]uint64{-1: 15}}); !reflect.DeepEqual(sum.Load, want) || sum.Refused[0].Count != 2 {
		t.Errorf("got %+v and %+v, want %+v and a count of 2", sum.Load, sum.Refused, want)
	}
}

func TestAnAnchorKeepsItsCalendar(t *testing.T) {
	paris, err := time.LoadLocation("Europe/Paris")
	if err != nil {
		t.Fatal(err)
	}
	for _, zone := range []*time.Location{time.UTC, paris, time.FixedZone("CET", 3600)} {
		for _, want := range []time.Time{{}, time.Date(2026, 1, 31, 9, 30, 0, 0, zone)} {
			var sent anchor
			data, _ := json.Marshal(anchorOf(want))
			if err := json.Unmarshal(data, &sent); err != nil || !sent.time().AddDate(0, 6, 0).Equal(want.AddDate(0, 6, 0)) {
				t.Errorf("%v came back as %v, %v", want, sent.time(), err)
			}
		}
	}
}
