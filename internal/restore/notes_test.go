package restore

import (
	"fmt"
	"os"
	"testing"
	"time"
)

// A note may be read while it is overwritten, or be cut short by a power cut.
func FuzzANoteNeverSaysMoreThanWasWritten(f *testing.F) {
	for cut := range uint8(41) {
		f.Add(uint32(99), uint8(1), cut)
	}
	f.Fuzz(func(t *testing.T, old uint32, more, cut uint8) {
		steps := int64(old) + int64(more)
		before, after := fmt.Sprintf(noteFormat, old), fmt.Sprintf(noteFormat, steps)
		at := int(cut) % len(after)
		for _, text := range []string{after[:at] + before[at:], before[:at] + after[at:], after[:at]} {
			if got := parseSteps(text); got > steps {
				t.Errorf("%q is read as %d, but %d was the most", text, got, steps)
			}
		}
	})
}

func TestOnlyNotesThatHaveRestedAreDropped(t *testing.T) {
	n := notesIn(t.TempDir())
	old := time.Now().Add(-2 * time.Hour)
	for _, life := range []string{"ended", "recent", "woken"} {
		one := note{ledger: "l", life: life, steps: 7}
		if must(0, n.write(one)); life != "recent" {
			must(0, os.Chtimes(n.path(one), old, old))
		}
	}
	compared := must(n.read())
	must(0, n.write(note{ledger: "l", life: "woken", steps: 8}))
	n.drop(compared)
	if left := must(n.read()); len(left) != 2 || left[0].life != "recent" || left[1].steps != 8 {
		t.Errorf("the notes are %+v", left)
	}
}
