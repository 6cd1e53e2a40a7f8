package gate

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestNumbersFromOneBufferStayApart(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		var got, want [4]string
		buf := make([]byte, 32)
		for i := range got {
			n := rng.Uint64() >> rng.IntN(65)
			got[i], buf = cutNumber(buf, n)
			want[i] = strconv.FormatUint(n, 10)
		}
		if got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}
