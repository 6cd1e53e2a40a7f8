package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
)

const perMark = 10 // requests in one character of a bar

// The parts of a bar differ in shape, so that color is only an aid.
var parts = [...]struct {
	role              role
	admitted          bool
	mark, color, name string
}{
	{buyer, true, "#", "32", "buyers admitted"},
	{bot, true, "@", "35", "bots admitted"},
	{buyer, false, "-", "33", "buyers refused"},
	{bot, false, ".", "2", "bots refused"},
}

// A chart prints a line for each second of the sale, as it happens.
type chart struct {
	out   io.Writer
	color bool
}

func (c *chart) paint(color, text string) string {
	if !c.color || text == "" {
		return text
	}
	return "\x1b[" + color + "m" + text + "\x1b[0m"
}

func (c *chart) heading(private bool) {
	redis := "a private Redis, which will fail partway"
	if !private {
		redis = "your Redis, which is left running"
	}
	fmt.Fprintf(c.out, "A flash sale on %d instances and %s.\n\n", instances, redis)
	fmt.Fprintf(c.out, "Limits    %d/s for each user, %d/s for checkout, %d/s for the whole shop\n", userLimit, checkoutLimit, shopLimit)
	fmt.Fprintf(c.out, "Traffic   buyers surge from %d/s to %d/s; %d bots try checkout at %d/s each\n", calmBuyers, peakBuyers, bots, eachBot)
	fmt.Fprintln(c.out, "Columns   degraded: decided without Redis; buyers: their share of the admitted")
	fmt.Fprint(c.out, "Marks   ")
	for _, p := range parts {
		fmt.Fprintf(c.out, "  %s %s", c.paint(p.color, p.mark), p.name)
	}
	scale := fmt.Sprintf("0%*s", shopLimit/perMark-1, fmt.Sprintf("%d|", shopLimit))
	fmt.Fprintf(c.out, "\n\n%s\n", c.paint("1", " s offered admitted refused degraded buyers "+scale+fmt.Sprintf(" limit; a mark is %d", perMark)))
}

func (c *chart) row(second int, visits []visit) {
	t := tallyOf(visits)
	var bar strings.Builder
	requests, drawn := 0, 0
	for _, p := range parts {
		// Rounding the running total keeps the bar's length true.
		requests += t.count[outcome{p.role, p.admitted}]
		marks := (requests+perMark/2)/perMark - drawn
		bar.WriteString(c.paint(p.color, strings.Repeat(p.mark, marks)))
		drawn += marks
	}
	degraded := fmt.Sprintf("%8d", t.degraded)
	if t.degraded > 0 {
		degraded = c.paint("31", degraded)
	}
	admitted, refused := t.both(true), t.both(false)
	fmt.Fprintf(c.out, "%2d %7d %8d %7d %s %6s %s\n",
		second, admitted+refused, admitted, refused, degraded, percent(t.count[outcome{buyer, true}], admitted), &bar)
}

func (c *chart) event(text string) { fmt.Fprintln(c.out, c.paint("1", "   >>> "+text)) }

func (c *chart) summary(visits []visit) {
	t := tallyOf(visits)
	fmt.Fprintln(c.out)
	for who, name := range []string{buyer: "Buyers", bot: "Bots"} {
		admitted, sent := t.count[outcome{role(who), true}], t.sent(role(who))
		fmt.Fprintf(c.out, "%-9s %d of %d requests admitted (%s)\n", name, admitted, sent, percent(admitted, sent))
	}
	fmt.Fprintf(c.out, "Refused   %d by the user limit, %d by checkout's, %d by the shop's\n", t.refusedBy["user"], t.refusedBy["checkout"], t.refusedBy["shop"])
	fmt.Fprintf(c.out, "Health    %d of %d checks passed\n", t.count[outcome{healthCheck, true}], t.sent(healthCheck))
	fmt.Fprintf(c.out, "Errors    %d requests got neither 200 nor 429\n", t.errors)
	if t.degraded > 0 {
		fmt.Fprintf(c.out, "\nWithout Redis, each instance admits 1/%d of what was left, and lets a user keep to\n"+
			"the limit's pace. Afterwards they write back what they knew and what they served,\n"+
			"so the restart gives nobody a new allowance. docs/outages.md has the bounds.\n", instances)
	}
}

type outcome struct {
	role     role
	admitted bool
}

type tally struct {
	count            map[outcome]int
	refusedBy        map[string]int
	degraded, errors int
}

func tallyOf(visits []visit) tally {
	t := tally{count: map[outcome]int{}, refusedBy: map[string]int{}}
	for _, v := range visits {
		t.count[outcome{v.role, v.admitted()}]++
		if v.degraded {
			t.degraded++
		}
		if v.status == http.StatusTooManyRequests {
			t.refusedBy[v.rule]++
		} else if !v.admitted() {
			t.errors++
		}
	}
	return t
}

// both counts buyers and bots, and so leaves out health checks.
func (t tally) both(admitted bool) int {
	return t.count[outcome{buyer, admitted}] + t.count[outcome{bot, admitted}]
}

func (t tally) sent(r role) int { return t.count[outcome{r, true}] + t.count[outcome{r, false}] }

func percent(part, whole int) string {
	if whole == 0 {
		return "-"
	}
	return fmt.Sprintf("%.0f%%", 100*float64(part)/float64(whole))
}
