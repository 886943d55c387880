package text

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestWordsAreSearchedAsBytesWouldBe(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		// Those one above a stop, or with its low bits, are what could be mistaken for it.
		const alphabet = "aaaaaaaaaaaa,,-\"#\n \x00\x80\xac\xff"
		data := make([]byte, random.IntN(40))
		for i := range data {
			data[i] = alphabet[random.IntN(len(alphabet))]
		}
		text, at := string(data), random.IntN(len(data)+1)
		first := func(of string) int { return at + strings.IndexAny(text[at:]+of, of) }
		if got := StopsAt(',', '"').Index(text, at); got != first(",\"\n\x00") {
			t.Fatalf("the first stop in %q from %d is at %d", text, at, got)
		}
		if got := IndexNear(text, at, '"'); got != first(`"`) {
			t.Fatalf("the first quote in %q from %d is at %d", text, at, got)
		}
		if IsASCII(text) == slices.ContainsFunc(data, func(c byte) bool { return c >= utf8.RuneSelf }) {
			t.Fatalf("IsASCII is wrong about %q", text)
		}
		parts := make([]string, random.IntN(6))
		n, rest := Split(parts, text, ',')
		if got := append(parts[:n], text[rest:]); !slices.Equal(got, strings.SplitN(text, ",", len(parts)+1)) {
			t.Fatalf("%q is split as %q, with room for %d", text, got, len(parts))
		}
	}
}
