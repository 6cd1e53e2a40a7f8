package calendar_test

import (
	"math/rand/v2"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/weir/weir/internal/calendar"
)

func zone(t testing.TB, name string) *time.Location {
	t.Helper()
	loc, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return loc
}

func instant(t *testing.T, text string) time.Time {
	t.Helper()
	at, err := time.Parse("2006-01-02 15:04 -0700", text)
	if err != nil {
		t.Fatal(err)
	}
	return at
}

func TestBoundaries(t *testing.T) {
	for name, c := range map[string]struct {
		unit         calendar.Unit
		zone, anchor string
		starts       []string
	}{
		"no anchor, a day":   {calendar.Day, "UTC", "", []string{"2027-12-31 00:00 +0000", "2028-01-01 00:00 +0000"}},
		"no anchor, a week":  {calendar.Week, "UTC", "", []string{"2026-12-28 00:00 +0000", "2027-01-04 00:00 +0000"}},
		"no anchor, a month": {calendar.Month, "UTC", "", []string{"2028-02-01 00:00 +0000", "2028-03-01 00:00 +0000"}},
		"only a zone":        {calendar.Month, "Asia/Tokyo", "", []string{"2028-02-01 00:00 +0900", "2028-03-01 00:00 +0900"}},
		"the 31st": {calendar.Month, "UTC", "2020-01-31 09:00 +0000", []string{
			"2027-01-31 09:00 +0000", "2027-02-28 09:00 +0000", "2027-03-31 09:00 +0000", "2027-04-30 09:00 +0000", "2027-05-31 09:00 +0000"}},
		"a leap year": {calendar.Month, "UTC", "2020-01-30 00:00 +0000", []string{"2028-01-30 00:00 +0000", "2028-02-29 00:00 +0000", "2028-03-30 00:00 +0000"}},
		"a century":   {calendar.Month, "UTC", "2024-02-29 00:00 +0000", []string{"2100-01-29 00:00 +0000", "2100-02-28 00:00 +0000", "2100-03-29 00:00 +0000"}},
		"a skipped time": {calendar.Day, "America/New_York", "2020-01-01 02:30 -0500", []string{
			"2027-03-13 02:30 -0500", "2027-03-14 03:00 -0400", "2027-03-15 02:30 -0400"}},
		"a repeated time": {calendar.Day, "America/New_York", "2020-01-01 01:30 -0500", []string{
			"2027-11-06 01:30 -0400", "2027-11-07 01:30 -0400", "2027-11-08 01:30 -0500"}},
		"a skipped day": {calendar.Day, "Pacific/Apia", "2011-12-01 00:00 -1000", []string{
			"2011-12-29 00:00 -1000", "2011-12-31 00:00 +1400", "2012-01-01 00:00 +1400"}},
		"half an hour of saving": {calendar.Week, "Australia/Lord_Howe", "2027-09-01 12:00 +1030", []string{"2027-09-29 12:00 +1030", "2027-10-06 12:00 +1100"}},
		"a future anchor":        {calendar.Month, "Asia/Kathmandu", "2090-07-15 00:10 +0545", []string{"2027-01-15 00:10 +0545", "2027-02-15 00:10 +0545"}},
		"the end of a leap year": {calendar.Day, "Europe/Berlin", "2020-01-01 12:00 +0100", []string{
			"2040-12-30 12:00 +0100", "2040-12-31 12:00 +0100", "2041-01-01 12:00 +0100", "2041-01-02 12:00 +0100"}},
	} {
		var anchor time.Time
		if c.anchor != "" {
			anchor = instant(t, c.anchor)
		}
		for i := range c.starts[1:] {
			start, end := instant(t, c.starts[i]).UnixMicro(), instant(t, c.starts[i+1]).UnixMicro()
			for _, now := range []int64{start, end - 1} {
				if p := calendar.Around(c.unit, anchor.In(zone(t, c.zone)), now); p[1] != start || p.End() != end {
					t.Errorf("%s: %v to %v, want %s to %s", name, time.UnixMicro(p[1]).UTC(), time.UnixMicro(p[2]).UTC(), c.starts[i], c.starts[i+1])
				}
			}
		}
	}
}

// watchClock is the oracle. It watches a zone's clock a quarter of an hour at a time,
// and notes each moment at which that shows the anchor's reading for the first time, or jumps over it.
func watchClock(unit calendar.Unit, anchor, from, to time.Time) (starts []int64) {
	const step = 15 * time.Minute
	reading := func(t time.Time) time.Time {
		_, offset := t.In(anchor.Location()).Zone()
		return t.UTC().Add(time.Duration(offset) * time.Second)
	}
	begins := func(r time.Time) bool {
		if r.Hour() != anchor.Hour() || r.Minute() != anchor.Minute() {
			return false
		}
		isLast := r.Add(24*time.Hour).Day() == 1
		return unit == calendar.Day || unit == calendar.Week && r.Weekday() == anchor.Weekday() ||
			unit == calendar.Month && (r.Day() == anchor.Day() || isLast && r.Day() < anchor.Day())
	}
	for t, highest := from, reading(from); t.Before(to); t = t.Add(step) {
		for highest.Before(reading(t)) {
			if highest = highest.Add(step); begins(highest) {
				starts = append(starts, t.UnixMicro())
			}
		}
	}
	return starts
}

func TestPeriodsAgreeWithAClockWatcher(t *testing.T) {
	zones := []string{
		"UTC", "America/New_York", "Europe/London", "Europe/Dublin", "Asia/Kathmandu", "Australia/Lord_Howe", "Pacific/Chatham",
		"America/St_Johns", "Africa/Casablanca", "America/Santiago", "America/Havana", "Pacific/Kiritimati", "Antarctica/Troll", "Pacific/Pago_Pago",
	}
	for seed := range uint64(84) {
		random := rand.New(rand.NewPCG(seed, 0))
		unit := []calendar.Unit{calendar.Day, calendar.Week, calendar.Month}[seed%3]
		anchor := time.Date(2015+random.IntN(60), time.Month(1+random.IntN(12)), 25+random.IntN(10),
			[]int{0, 1, 2, 3, 23, random.IntN(24)}[random.IntN(6)], 15*random.IntN(4), 0, 0, zone(t, zones[int(seed)%len(zones)]))
		from := time.Date(2020+random.IntN(40), time.Month(1+random.IntN(12)), 1, 0, 0, 0, 0, time.UTC)
		starts := watchClock(unit, anchor, from, from.AddDate(1, 3, 0))
		if len(starts) < 12 {
			t.Fatalf("seed %d: the oracle found %d periods", seed, len(starts))
		}
		for i := range len(starts) - 3 {
			want := calendar.Periods(starts[i:])
			now := []int64{want[1], want[2] - 1, want[1] + random.Int64N(want[2]-want[1])}[random.IntN(3)]
			if got := *calendar.Around(unit, anchor, now); got != want {
				t.Fatalf("seed %d: %v from %v, at %v: got %v, want %v", seed, unit, anchor, time.UnixMicro(now).UTC(), got, want)
			}
		}
	}
}

// Working out dates allocates, so a call that does not has done none.
func TestDatesAreWorkedOutOnce(t *testing.T) {
	first, now := time.Date(2020, 1, 1, 0, 0, 0, 0, zone(t, "Europe/Berlin")), time.Now().UnixMicro()
	const anchors = 10_000
	perRound := testing.AllocsPerRun(2, func() {
		for i := range anchors {
			calendar.Around(calendar.Month, first.Add(time.Duration(i)*time.Hour), now)
		}
	})
	if perRound > anchors/200 {
		t.Errorf("%v of %d anchors are worked out again", perRound, anchors)
	}
}

// A program may load a customer's zone anew for each request.
func TestCopiesOfAZoneShareTheirDates(t *testing.T) {
	anchor, now := instant(t, "2020-01-01 00:00 +0100"), instant(t, "2027-03-15 00:00 +0000").UnixMicro()
	for end, load := range map[string]func() *time.Location{
		"2027-04-01 00:00 +0200": func() *time.Location { return zone(t, "Europe/Paris") },
		"2027-04-01 00:00 +0100": func() *time.Location { return time.FixedZone("Europe/Paris", 3600) },
		"2027-04-01 01:45 +0245": func() *time.Location { return time.FixedZone("", 9900) },
		"2027-03-31 22:15 -0045": func() *time.Location { return time.FixedZone("", -2700) },
	} {
		first, second := calendar.Around(calendar.Month, anchor.In(load()), now), calendar.Around(calendar.Month, anchor.In(load()), now)
		if first != second || first.End() != instant(t, end).UnixMicro() {
			t.Errorf("want the same dates twice, ending %s: got %p %v and %p %v", end, first, *first, second, *second)
		}
	}
}

func BenchmarkAround(b *testing.B) {
	anchor, now := time.Date(2020, 1, 31, 9, 0, 0, 0, zone(b, "Europe/Berlin")), time.Now().UnixMicro()
	b.Run("known", func(b *testing.B) {
		for b.Loop() {
			calendar.Around(calendar.Month, anchor, now)
		}
	})
	b.Run("new", func(b *testing.B) {
		for b.Loop() {
			anchor = anchor.Add(time.Second)
			calendar.Around(calendar.Month, anchor, now)
		}
	})
}
