// Package input makes the torture's files, and says what each record must become.
// A record follows from its file and row, so nothing has to remember it.
package input

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// Fate is the state in which a file's run must end.
type Fate string

// The fates.
const (
	Done      Fate = "done"
	Duplicate Fate = "duplicate"
	Failed    Fate = "failed"
)

// File is one that a partner drops.
type File struct {
	Number   int // its place in the order of dropping, from 0
	Flow     string
	Fate     Fate
	Rows     int
	Partners []*Partner // some may have no row

	original int // the file whose number its records bear: its own, unless it is a duplicate
	badRow   int // if it must fail
	salt     uint64
}

// Plan returns files in which at least so many records are good. None has more than largest.
func Plan(seed uint64, records, largest int) (files []*File) {
	random := rand.New(rand.NewPCG(seed, 0))
	for records > 0 {
		f := newFile(random, len(files), largest)
		switch chance := random.IntN(100); {
		case chance < 3:
			f.Fate, f.badRow = Failed, random.IntN(f.Rows)
		case chance < 7 && len(files) > 0:
			// Mostly a recent one, whose first copy is still under way.
			if earlier := files[len(files)-1-random.IntN(1+random.IntN(min(len(files), 50)))]; earlier.Fate != Failed {
				*f = *earlier
				f.Number, f.Fate = len(files), Duplicate
			}
		}
		if files = append(files, f); f.Fate == Done {
			records -= f.Rows
		}
	}
	return files
}

func newFile(random *rand.Rand, number, largest int) *File {
	f := &File{Number: number, Flow: Flows[random.IntN(len(Flows))], Fate: Done, original: number, salt: random.Uint64()}
	switch chance := random.IntN(100); {
	case chance < 80:
		f.Rows = 1 + random.IntN(40)
	case chance < 96:
		f.Rows = 1 + random.IntN(1+largest/20)
	default:
		f.Rows = largest - random.IntN(1+largest*9/10)
	}
	partners := 1
	if random.IntN(3) == 0 {
		partners += 1 + random.IntN(3)
	}
	for _, i := range random.Perm(len(Partners))[:partners] {
		f.Partners = append(f.Partners, Partners[i])
	}
	return f
}

// Stem is the file's name without .csv. Names sort in the order of dropping.
func (f *File) Stem() string { return fmt.Sprintf("f%07d", f.Number) }

// Name is the file's own.
func (f *File) Name() string { return f.Stem() + ".csv" }

// Share is one partner's part of a file.
type Share struct {
	Records int
	Cents   int64
}

// ShareOf adds up the partner's rows from one row up to another.
func (f *File) ShareOf(p *Partner, from, to int) (share Share) {
	if !slices.Contains(f.Partners, p) {
		return share
	}
	for row := from; row < to; row++ {
		if r := f.Record(row); r.Partner == p {
			share.Records++
			share.Cents += r.Cents
		}
	}
	return share
}
