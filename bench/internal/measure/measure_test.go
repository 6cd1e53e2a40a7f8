package measure_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/bench/internal/measure"
)

func TestRoundsRotateAndRatiosArePaired(t *testing.T) {
	var order []string
	entrant := func(name string, class measure.Class, rounds ...float64) measure.Entrant {
		return measure.Entrant{Name: name, Class: class, Measure: func() (measure.Sample, error) {
			v := rounds[0]
			order, rounds = append(order, name), rounds[1:]
			return measure.Sample{measure.Time: v, measure.Rate: 1 / v}, nil
		}}
	}
	twice := []measure.Goal{measure.Times(2)}
	result, err := measure.Run(measure.Row{
		Lines: []measure.Line{
			{Metric: measure.Time, Against: measure.Peer, Target: twice},
			{Metric: measure.Rate, Against: measure.Peer, Target: twice},
			{Metric: measure.Time, Against: measure.Peer, Target: twice, Added: true},
			{Metric: measure.Time, Against: measure.FewerHeaders, Target: twice},
		},
		Entrants: func() []measure.Entrant {
			return []measure.Entrant{
				entrant("w", measure.Weir, 8, 16, 32),
				entrant("s", measure.Peer, 64, 64, 64),
				entrant("f", measure.Peer, 8, 24, 64),
				entrant("b", measure.Bare, 4, 12, 16),
				entrant("h", measure.FewerHeaders, 4, 8, 16),
			}
		},
	}, 3, measure.Everybody, true)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := strings.Join(order, ""), "wsfbh"+"sfbhw"+"fbhws"; got != want {
		t.Errorf("order = %s, want %s", got, want)
	}
	scores := result.Scores()
	for i, want := range []struct {
		peer  string
		ratio measure.Spread
		met   bool
	}{
		{"f", measure.Spread{Min: 1, Median: 1.5, Max: 2}, false},
		{"f", measure.Spread{Min: 1, Median: 1.5, Max: 2}, false},
		{"f", measure.Spread{Min: 1, Median: 3, Max: 3}, true},
		{"h", measure.Spread{Min: 0.5, Median: 0.5, Max: 0.5}, false},
	} {
		if got := scores[i].Peers[0]; got.Name != want.peer || got.Ratio != want.ratio || scores[i].Met() != want.met {
			t.Errorf("line %d = %+v, met %t; want %+v", i, got, scores[i].Met(), want)
		}
	}
}

func TestLoadFailsOnAWrongOutcome(t *testing.T) {
	for _, c := range []struct {
		name   string
		load   measure.Load
		allows int // for each client
		err    error
		want   string
	}{
		{"refused after the limit", measure.Load{Prime: 3, Refused: true}, 3, nil, ""},
		{"limit too low", measure.Load{Prime: 3, Refused: true}, 2, nil, "should be allowed"},
		{"limit too high", measure.Load{Prime: 3, Refused: true}, 4, nil, "should be refused"},
		{"refused when timed", measure.Load{}, 0, nil, "should be allowed"},
		{"an error is no refusal", measure.Load{Refused: true}, 0, errors.New("down"), "down"},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.load.Callers, c.load.Clients, c.load.Time = 1, 10, time.Millisecond
			used := make([]int, c.load.Clients)
			_, err := c.load.Run(func(context.Context) measure.Call {
				return func(client int) (bool, error) {
					used[client]++
					return used[client] <= c.allows, c.err
				}
			})
			if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestRetainedCountsWhatIsKept(t *testing.T) {
	const size = 1024
	sample, err := measure.Retained(10_000, func() measure.Call {
		var kept []*[size]byte
		return func(int) (bool, error) {
			kept = append(kept, new([size]byte))
			return true, nil
		}
	})
	if got := sample[measure.BytesPerKey]; err != nil || got < size*0.95 || got > size*1.05 {
		t.Errorf("got %g bytes a key, %v; want about %d", got, err, size)
	}
}

func TestAPeerFarBehindRunsOnce(t *testing.T) {
	order := ""
	entrant := func(name string, class measure.Class, took float64) measure.Entrant {
		return measure.Entrant{Name: name, Class: class, Measure: func() (measure.Sample, error) {
			order += name
			return measure.Sample{measure.Time: took}, nil
		}}
	}
	result, err := measure.Run(measure.Row{
		Lines: []measure.Line{{Metric: measure.Time, Against: measure.Peer}},
		Entrants: func() []measure.Entrant {
			return []measure.Entrant{entrant("w", measure.Weir, 1), entrant("f", measure.Peer, 10), entrant("n", measure.Peer, 19), entrant("s", measure.Peer, 21)}
		},
	}, 2, measure.Everybody, false)
	if err != nil {
		t.Fatal(err)
	}
	if peers := result.Scores()[0].Peers; order != "wfns"+"nwf" || peers[2].Ratio.Median != 21 {
		t.Errorf("order = %s, peers = %+v; want the slowest to run once and keep its ratio", order, peers)
	}
}
