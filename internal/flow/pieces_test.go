package flow

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestPiecesDependOnTheMessageAlone(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	var got [][]byte
	var ends []bool
	c := cutter{emit: func(piece []byte, last bool) error {
		got, ends = append(got, bytes.Clone(piece)), append(ends, last)
		return nil
	}}
	for _, size := range []int{1, pieceSize - 1, pieceSize, pieceSize + 1, 2 * pieceSize, 7*pieceSize + 5} {
		for _, step := range []int{1, 100, pieceSize, pieceSize + 1, 3 * pieceSize, size} {
			message := make([]byte, size)
			_, _ = random.Read(message)
			got, ends = nil, nil
			for part := range slices.Chunk(message, step) {
				_, _ = c.Write(part)
			}
			if c.size != size || c.end() != nil || slices.Index(ends, true) != len(got)-1 ||
				!slices.EqualFunc(got, slices.Collect(slices.Chunk(message, pieceSize)), bytes.Equal) {
				t.Errorf("%d bytes, written %d at a time, gave %d pieces, ending at %v", size, step, len(got), ends)
			}
		}
	}
}
