package formula

import (
	"strings"
	"sync"

	"github.com/chute/chute/record"
)

// maxPrepared is how many patterns or formats one call remembers.
const maxPrepared = 64

// prepared compiles an argument that is in a language of its own, such as a
// pattern: at load if it is a constant, and otherwise on first use.
func prepared[T any](c *call, arg term, compile func(string) (T, *fault), size func(T) int) func(*Env, record.Value) (T, *fault) {
	prepare := func(source record.Value) (compiled T, f *fault) {
		if len(source.Text()) > maxPattern {
			f = &fault{problem: "is longer than 4096 bytes", remedy: "shorten it"}
		} else {
			compiled, f = compile(strings.Clone(source.Text()))
		}
		if f != nil {
			f.value = source
		}
		return compiled, f
	}
	if _, ok := arg.constantText(); ok {
		compiled, f := prepare(arg.value)
		c.refuseIf(f, arg)
		return func(*Env, record.Value) (T, *fault) { return compiled, nil }
	}
	var lock sync.Mutex
	known := map[string]T{}
	return func(e *Env, source record.Value) (T, *fault) {
		lock.Lock()
		defer lock.Unlock()
		compiled, ok := known[source.Text()]
		if !ok {
			if e.spent > budget {
				return compiled, overBudget
			}
			var f *fault
			if compiled, f = prepare(source); f != nil {
				return compiled, f
			}
			if len(known) == maxPrepared {
				clear(known)
			}
			known[strings.Clone(source.Text())] = compiled
		}
		// Remembered or not, it costs the same, so that no record's fate depends on the ones before.
		e.spendTimes(int64(len(source.Text())+size(compiled)), itemCost)
		return compiled, nil
	}
}
