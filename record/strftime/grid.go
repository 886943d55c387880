package strftime

import "github.com/chute/chute/record"

// grid is where a format of plain numbers has each character when they are all
// padded, as they mostly are. It reads such text quickly, and leaves the rest to the steps.
type grid struct {
	size     int
	pairs    []pair
	literals []literalByte
	timed    bool
}

// pair is two digits of a part.
type pair struct {
	at   int
	part part
}

type literalByte struct {
	at   int
	want byte
}

// newGrid is nil unless the steps are a whole date, with or without a time of day, and have no part twice.
func newGrid(steps []step) *grid {
	g := &grid{}
	var found partSet
	for _, s := range steps {
		switch {
		case s.part == literal:
			for _, c := range []byte(s.text) {
				g.literals, g.size = append(g.literals, literalByte{g.size, c}), g.size+1
			}
		case s.part > second || !s.numerals || found.has(s.part):
			return nil
		default:
			for range s.width / 2 {
				g.pairs, g.size = append(g.pairs, pair{g.size, s.part}), g.size+2
			}
			found |= 1 << s.part
		}
	}
	if g.timed = found&clockParts != 0; found&dateParts != 1<<year|1<<month|1<<day {
		return nil
	}
	return g
}

// read is null for text that is not plainly a good value.
func (g *grid) read(text string, kind record.Kind) record.Value {
	if g == nil || len(text) != g.size || kind != record.Timestamp && (kind != record.Date || g.timed) {
		return record.Value{}
	}
	for _, l := range g.literals {
		if text[l.at] != l.want {
			return record.Value{}
		}
	}
	var v [second + 1]int
	for _, p := range g.pairs {
		tens, ones := text[p.at]-'0', text[p.at+1]-'0'
		if tens > 9 || ones > 9 {
			return record.Value{}
		}
		v[p.part] = v[p.part]*100 + int(tens*10+ones)
	}
	date, ok := record.NewDate(v[year], v[month], v[day])
	if kind == record.Date || !ok {
		return date
	}
	if clock, ok := record.NewTime(v[hour], v[minute], v[second], 0); ok {
		return record.NewTimestamp(date, clock)
	}
	return record.Value{}
}

var isoDay, isoMoment = gridOf("%F"), gridOf("%FT%T")

func gridOf(format string) *grid {
	f, _ := Compile(format)
	return f.grid
}
