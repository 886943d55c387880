package changes

import "slices"

// window is how many records of each side are weighed against each other at a time.
const window = 128

// Align pairs records that nothing but their order and likeness can pair, so
// that one which is added or dropped does not make all later ones differ.
// visit gets nil for the missing side.
func (c Comparer) Align(was, now []Record, visit func(was, now *Record) error) error {
	for len(was)+len(now) > 0 {
		steps := []step{both}
		if len(was) != 1 || len(now) != 1 {
			steps = c.steps(was, now)
		}
		for _, s := range steps {
			var a, b *Record
			if s != onlyNow {
				a, was = &was[0], was[1:]
			}
			if s != onlyWas {
				b, now = &now[0], now[1:]
			}
			if err := visit(a, b); err != nil {
				return err
			}
		}
	}
	return nil
}

type step uint8

const (
	both step = iota
	onlyWas
	onlyNow
)

// steps returns the first of the steps that pair as much as can be paired.
func (c Comparer) steps(was, now []Record) (steps []step) {
	switch {
	case len(was) == 0:
		return []step{onlyNow}
	case len(now) == 0:
		return []step{onlyWas}
	case slices.EqualFunc(was[0].Fields, now[0].Fields, func(a, b Field) bool { return a == b }):
		return []step{both}
	}
	// Where the window ends before the records do, only its first half can be trusted.
	trusted := window / 2
	if max(len(was), len(now)) <= window {
		trusted = window
	}
	was, now = was[:min(len(was), window)], now[:min(len(now), window)]
	width := len(now) + 1
	best := make([]int, (len(was)+1)*width) // of the records from i and j on
	for i := len(was) - 1; i >= 0; i-- {
		fields := finder{fields: was[i].Fields}
		for j := len(now) - 1; j >= 0; j-- {
			at := i*width + j
			best[at] = max(best[at+1], best[at+width], best[at+width+1]+c.likeness(&fields, now[j].Fields))
		}
	}
	for i, j := 0, 0; i < min(len(was), trusted) && j < min(len(now), trusted); {
		switch at := i*width + j; {
		case best[at] == best[at+width+1]+c.likeness(&finder{fields: was[i].Fields}, now[j].Fields):
			steps, i, j = append(steps, both), i+1, j+1
		case best[at] == best[at+width]:
			steps, i = append(steps, onlyWas), i+1
		default:
			steps, j = append(steps, onlyNow), j+1
		}
	}
	return steps
}

// likeness grows steeply with the share of equal fields, so that a true pair
// outweighs many that only have a currency and a date in common.
func (c Comparer) likeness(was *finder, now []Field) int {
	equal := 0
	for i, field := range now {
		if old, ok := was.find(field.Name, i); ok && c.same(old, field) {
			equal++
		}
	}
	fields := max(len(was.fields), len(now), 1)
	if equal == fields {
		return 1 << 23
	}
	return 1 << (16 * equal / fields)
}
