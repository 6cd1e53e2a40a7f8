package store_test

import (
	"fmt"

	"github.com/weir/weir/store"
)

func ExampleParseLimit() {
	for _, text := range []string{"100 per minute", "10r/s burst=5", "5/M"} {
		limit, err := store.ParseLimit(text)
		if err != nil {
			fmt.Println(err)
			continue
		}
		fmt.Println(limit)
	}
	// Output:
	// 100/min
	// 10/s burst 5
	// limit "5/M": "M" could be minutes or months; write "min" or "month"
}
