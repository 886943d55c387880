package record

import (
	"bytes"
	"cmp"
	"testing"
	"time"

	"pgregory.net/rapid"

	_ "github.com/chute/chute/internal/testkit/fixedseed"
)

func drawStorable(t *rapid.T, kind Kind) Value {
	small := func(limit int) int { return rapid.IntRange(-limit, limit).Draw(t, "n") }
	switch kind {
	case String:
		return NewString(rapid.StringMatching(`[\x00ab\xff]{0,3}`).Draw(t, "text"))
	case Int:
		return NewInt(int64(small(200)))
	case Decimal:
		v, _ := ParseDecimal(rapid.StringMatching(`-?[019]{1,19}\.[015]{0,19}`).Draw(t, "digits"))
		return v
	case Date:
		v, _ := FromWall(Date, time.Unix(int64(small(3))*secondsPerDay, 0).UTC())
		return v
	case Timestamp:
		return NewInstant(time.Unix(int64(small(3))*3600, int64(small(1))).In(time.FixedZone("", small(2)*3600)))
	case List:
		return NewList([]Value{drawStorable(t, String), {}, drawStorable(t, Decimal)})
	}
	return Value{}
}

func TestKeysAgreeWithCompareAndBinaryIsExact(t *testing.T) {
	kinds := rapid.SampledFrom([]Kind{Null, String, String, Int, Decimal, Decimal, Date, Timestamp, List})
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			a, b := drawStorable(t, kinds.Draw(t, "kind")), drawStorable(t, kinds.Draw(t, "kind"))
			keyA, keyB := a.AppendKey(nil), b.AppendKey(nil)
			order, ordered := Compare(a, b)
			if bytes.HasPrefix(keyA, keyB) != Equal(a, b) || ordered && cmp.Compare(order, 0) != bytes.Compare(keyA, keyB) {
				t.Fatalf("%v and %v have the keys %x and %x", a, b, keyA, keyB)
			}
			stored := a.AppendBinary(nil)
			back, rest, err := ReadBinary(stored, new(Arena))
			if err != nil || len(rest) > 0 || back.Kind() != a.Kind() || back.String() != a.String() {
				t.Fatalf("%v came back as %v, %v", a, back, err)
			}
			if _, _, err := ReadBinary(stored[:len(stored)-1], new(Arena)); err == nil {
				t.Fatalf("%v was read when cut short", a)
			}
		}
	})
}
