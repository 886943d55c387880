package formula

import (
	"fmt"

	"github.com/chute/chute/record"
)

// Tally is one function's total for one group. It begins as the zero Tally.
type Tally struct {
	value record.Value
	count int64
	size  int // of what value holds
}

// Add takes the values of Arguments for one record, and returns how many more bytes the tallies hold.
func (s *Summary) Add(tallies []Tally, values []record.Value) (grown int, fault *record.Error) {
	for i, value := range values {
		t, function := &tallies[i], s.functions[i]
		if value.IsNull() || function == "count" && value.Kind() == record.Bool && !value.Bool() {
			continue
		}
		t.count++
		replace := t.count == 1
		switch function {
		case "count":
			continue
		case "sum", "avg":
			if !replace {
				var err error
				if t.value, err = record.Add(t.value, value); err != nil {
					return 0, s.fault(i, err.Error())
				}
			}
		case "min", "max":
			order, ok := record.Compare(value, t.value)
			if !ok && !replace {
				return 0, s.fault(i, fmt.Sprintf("a %s can't be compared with the %s before it", value.Kind(), t.value.Kind()))
			}
			replace = replace || order != 0 && order < 0 == (function == "min")
		case "last":
			replace = true
		}
		if replace {
			size := sizeOf(value)
			t.value, t.size, grown = value.Clone(), size, grown+size-t.size
		}
	}
	return grown, nil
}

func sizeOf(v record.Value) (size int) {
	switch v.Kind() {
	case record.String:
		return len(v.Text())
	case record.List, record.Group:
		for _, item := range v.Items() {
			size += itemCost + sizeOf(item)
		}
	}
	return size
}

// AppendResults adds each function's result to a row. Of no values, count and sum are 0, and the others null.
func (s *Summary) AppendResults(row []record.Value, tallies []Tally) ([]record.Value, *record.Error) {
	for i, t := range tallies {
		var err error
		switch function := s.functions[i]; {
		case function == "count" || function == "sum" && t.count == 0:
			t.value = record.NewInt(t.count)
		case function == "avg" && t.count > 0:
			if t.value, err = record.Div(t.value, record.NewInt(t.count)); err != nil {
				return nil, s.fault(i, err.Error())
			}
		case function == "sum" && s.arguments[i].Type().Kind == record.Int:
			whole, ok := t.value.Whole()
			if t.value = record.NewInt(whole); !ok {
				return nil, s.fault(i, "the total is too large for an int")
			}
		}
		row = append(row, t.value)
	}
	return row, nil
}

func (s *Summary) fault(i int, problem string) *record.Error {
	return &record.Error{Problem: "in " + s.texts[i] + ": " + problem, Remedy: "check the values, or convert them first"}
}
