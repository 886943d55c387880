package definition

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Ordered is a YAML mapping whose order matters.
type Ordered[T any] []Entry[T]

// Entry is one key of an Ordered, with its value.
type Entry[T any] struct {
	Name  string
	Value T
}

func (o *Ordered[T]) add(name string) reflect.Value {
	*o = append(*o, Entry[T]{Name: name})
	return reflect.ValueOf(&(*o)[len(*o)-1].Value).Elem()
}

// Names lists the keys in order.
func (o Ordered[T]) Names() []string {
	names := make([]string, len(o))
	for i, entry := range o {
		names[i] = entry.Name
	}
	return names
}

// Short is a struct that can also be written as one value, as `name: int` is
// short for `name: {type: int}`.
type Short interface {
	SetShort(text string) error
}

// Long is a Short whose keys, if it has any, go elsewhere than in its own fields.
type Long interface {
	// Long returns a pointer to that place.
	Long() any
}

// Duration is a time.Duration that also takes days, as in 90d.
type Duration time.Duration

// UnmarshalText reads a duration with its unit.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if days, ok := strings.CutSuffix(string(text), "d"); ok {
		var n uint64
		n, err = strconv.ParseUint(days, 10, 16)
		parsed = time.Duration(n) * 24 * time.Hour
	}
	if err != nil || parsed < 0 {
		return fmt.Errorf("%q is not a duration; write one like 500ms, 5s, 10m, 2h or 90d", text)
	}
	*d = Duration(parsed)
	return nil
}

// Size is a count of bytes, written like 4096, 64KiB or 2GB.
type Size int64

// UnmarshalText reads a size.
func (s *Size) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if err != nil || n > 1<<62 {
		return fmt.Errorf("%q is not a size; write one like 4096, 64KiB or 2GB", text)
	}
	*s = Size(n)
	return nil
}

func (s Size) String() string { return humanize.IBytes(uint64(s)) }
