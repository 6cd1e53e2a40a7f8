package gate

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestCutNumberAgreesWithStrconv(t *testing.T) {
	numbers := []uint64{1e8 - 1, 1e8, 1e9 - 1, 1e9, 1e10 - 1, 1e10, math.MaxUint64}
	rng := rand.New(rand.NewPCG(1, 2))
	for n := range uint64(1e4) { // every value of each half of eight digits
		numbers = append(numbers, n, n*1e4, n*1e4+n, rng.Uint64()>>rng.IntN(64))
	}
	for i := 2; i < len(numbers); i++ {
		var texts [3]string
		buf := make([]byte, 32)
		for j := range texts {
			texts[j], buf = cutNumber(buf, numbers[i-j])
		}
		for j, text := range texts { // no later number has overwritten an earlier one
			if want := strconv.FormatUint(numbers[i-j], 10); text != want {
				t.Fatalf("got %s, want %s", text, want)
			}
		}
	}
}
