package unwrap

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chute/chute/internal/testkit/gpgtest"
)

// BenchmarkIsWrapped is all that a plain file pays here.
func BenchmarkIsWrapped(b *testing.B) {
	s, head := settings(b, `unpack: "*.csv"`, nil), []byte(rows)
	b.ReportAllocs()
	for b.Loop() {
		if s.IsWrapped("a.csv", head) {
			b.Fatal("a plain file looks wrapped")
		}
	}
}

func BenchmarkUnwrap(b *testing.B) {
	var text strings.Builder
	for i := range 500_000 {
		fmt.Fprintf(&text, "%d,ACME,2026-03-14,%d.%02d\n", i, i*7919%100_000, i%97)
	}
	p, plain := newPair(b, gpgtest.Curve), text.String()
	for name, content := range map[string][]byte{"gzip": gzipped(plain), "zip": zipped("a.csv", plain), "pgp": p.seal(plain)} {
		s := settings(b, `unpack: "*.csv"`, nil)
		if name == "pgp" {
			s = settings(b, usual, p.keys)
		}
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(plain)))
			for b.Loop() {
				if _, err := s.Unwrap(b.Context(), "a", section(content), &void{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
