package formula

import (
	"errors"
	"strings"
	"time"

	"github.com/chute/chute/record"
	"github.com/chute/chute/record/strftime"
)

var isoExamples = map[record.Kind]string{record.Date: "2026-03-14", record.Time: "09:30:00", record.Timestamp: "2026-03-14T09:30:00"}

// matchMoments reads text in quotes as a date or time where the other term is one.
func (c *compiler) matchMoments(x, y *term) {
	for _, pair := range [][2]*term{{x, y}, {y, x}} {
		if kind := pair[0].typ.Kind; moments.has(kind) {
			*pair[1] = c.asMoment(*pair[1], comparableWith(kind))
		}
	}
}

func comparableWith(moment record.Kind) kinds {
	if moment == record.Date {
		return days
	}
	return 1 << moment
}

// asMoment reads a term that is constant text as one of the given kinds.
func (c *compiler) asMoment(t term, among kinds) term {
	if _, ok := t.constantText(); !ok {
		return t
	}
	moment := constant(literalMoment(t.value, among, t.at))
	moment.at = t.at
	return moment
}

// asMoments is asMoment for a constant list in which to look for a given kind.
func (c *compiler) asMoments(list term, kind record.Kind) term {
	if !list.isConstant || list.typ.Item.Kind != record.String {
		return list
	}
	items := make([]record.Value, len(list.value.Items()))
	for i, item := range list.value.Items() {
		if !item.IsNull() {
			items[i] = literalMoment(item, comparableWith(kind), list.at)
		}
	}
	converted := constantOf(record.ListOf(record.Type{Kind: kind}), record.NewList(items))
	converted.at = list.at
	return converted
}

func literalMoment(text record.Value, among kinds, at *site) record.Value {
	if among.has(record.Timestamp) && len(text.Text()) > len(time.DateOnly) {
		among &^= 1 << record.Date // midnight would pass for one
	}
	var first *fault
	for _, kind := range []record.Kind{record.Date, record.Time, record.Timestamp} {
		if !among.has(kind) {
			continue
		}
		v, err := strftime.ParseISO(text.Text(), kind)
		if err == nil {
			return v
		}
		if first == nil {
			first = unreadable(text, kind, err)
			first.remedy = "write it as in " + isoExamples[kind]
		}
	}
	panic(&mistake{`"` + record.Show(text.Text(), false) + `" ` + first.problem + "; " + first.remedy, at})
}

func unreadable(text record.Value, kind record.Kind, err error) *fault {
	if errors.Is(err, strftime.ErrMismatch) {
		return &fault{value: text, problem: "is not " + describeKind(kind) + " in the format expected",
			remedy: "correct it, or give its format, as in " + kind.String() + `(x, "` + formatExamples[kind] + `")`}
	}
	if errors.Is(err, strftime.ErrNotDate) {
		return &fault{value: text, problem: err.Error(), remedy: "to drop that, write date(timestamp(x))"}
	}
	return &fault{value: text, problem: err.Error(), remedy: "correct it"}
}

var formatExamples = map[record.Kind]string{record.Date: "%d/%m/%Y", record.Time: "%H.%M", record.Timestamp: "%d/%m/%Y %H:%M"}

// format prepares a call's second argument, a format that reads the given kind or else Null.
func (c *call) format(reads record.Kind) func(*Env, record.Value) (*strftime.Format, *fault) {
	return prepared(c, c.args[1], func(text string) (*strftime.Format, *fault) {
		if !strings.Contains(text, "%") {
			return nil, &fault{problem: "is not a format", remedy: `write it as strftime does, as in "%Y-%m-%d %H:%M:%S"`}
		}
		format, err := strftime.Compile(text)
		if err == nil && reads != record.Null {
			err = format.Reads(reads)
		}
		if err != nil {
			return nil, &fault{problem: "is not a format that can be used here", detail: err.Error(), remedy: "correct it"}
		}
		return format, nil
	}, func(*strftime.Format) int { return 0 })
}

// toMoment is date, time and timestamp.
func toMoment(c *call) term {
	kind, from := c.result.Kind, want{1<<record.String | days, record.Any, "text, a date or a timestamp", "convert it with string()"}
	if kind == record.Time {
		from.kinds, from.phrase = 1<<record.String|clocks, "text, a time or a timestamp"
	}
	parsed := func(text record.Value, parse func(string, record.Kind) (record.Value, error)) (record.Value, *fault) {
		trimmed := strings.TrimSpace(text.Text())
		if trimmed == "" {
			return null, nil
		}
		v, err := parse(trimmed, kind)
		if err != nil {
			return null, unreadable(text, kind, err)
		}
		return v, nil
	}
	if len(c.args) == 2 {
		get := c.need(wantString).format(kind)
		return c.binary(func(e *Env, text, source record.Value) (record.Value, *fault) {
			format, f := get(e, source)
			if f != nil {
				return null, f
			}
			return parsed(text, format.Parse)
		})
	}
	return c.need(from).unary(func(_ *Env, v record.Value) (record.Value, *fault) {
		switch v.Kind() {
		case kind:
			return v, nil
		case record.String:
			return parsed(v, strftime.ParseISO)
		}
		return partOf(v, kind), nil
	})
}

func buildFormatDate(c *call) term {
	get := c.format(record.Null)
	return c.binary(func(e *Env, v, source record.Value) (record.Value, *fault) {
		format, f := get(e, source)
		if f != nil {
			return null, f
		}
		text, err := format.Append(e.scratch[:0], v)
		if err != nil {
			return null, &fault{value: v, problem: err.Error(), remedy: "leave that part out of the format"}
		}
		return e.keep(text), nil
	})
}
