package record

// Arena lends memory for values that live as long as one batch. Once it has
// grown to fit a batch it allocates no more. The zero Arena is ready for use.
type Arena struct {
	bytes  []byte
	values []Value
}

// Reset takes back everything that was lent.
func (a *Arena) Reset() { a.bytes, a.values = a.bytes[:0], a.values[:0] }

// Bytes lends n bytes, which may hold anything.
func (a *Arena) Bytes(n int) []byte { return lend(&a.bytes, n) }

// Values lends n values, which may hold anything.
func (a *Arena) Values(n int) []Value { return lend(&a.values, n) }

// Keep copies text into the arena and returns it as a String value.
func (a *Arena) Keep(text []byte) Value {
	kept := a.Bytes(len(text))
	copy(kept, text)
	return Borrow(kept)
}

// Copy puts values into dst, with all that they borrow copied into the arena.
func (a *Arena) Copy(dst, values []Value) {
	for i, v := range values {
		switch v.Kind() {
		case String:
			kept := a.Bytes(len(v.Text()))
			copy(kept, v.Text())
			v = Borrow(kept)
		case Group, List:
			items := a.Values(len(v.Items()))
			a.Copy(items, v.Items())
			v = withItems(v.Kind(), items)
		}
		dst[i] = v
	}
}

// maxBlock bounds what an arena keeps for reuse. A batch that needs more gets
// further blocks, which the garbage collector takes back once unused.
const maxBlock = 1 << 18

func lend[T any](block *[]T, n int) []T {
	if cap(*block)-len(*block) < n {
		if n > maxBlock {
			return make([]T, n)
		}
		*block = make([]T, 0, max(n, min(2*cap(*block)+64, maxBlock)))
	}
	start := len(*block)
	*block = (*block)[:start+n]
	return (*block)[start : start+n : start+n]
}
