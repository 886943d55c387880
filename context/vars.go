package runctx

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chute/chute/record"
)

// Vars is a route's variables, with the types that JSON gave them.
type Vars struct {
	Layout record.Layout
	Values []record.Value
}

// ParseVars reads a JSON object, keeping its numbers exact. Empty text has no vars.
func ParseVars(text string) (Vars, error) {
	if strings.TrimSpace(text) == "" {
		return Vars{}, nil
	}
	value, valueType, err := ParseJSON(text)
	if err == nil && valueType.Kind != record.Group {
		err = errors.New("it is not an object")
	}
	if err != nil {
		return Vars{}, fmt.Errorf(`vars must be a JSON object like {"fee_rate": 0.029}: %w`, err)
	}
	return Vars{Layout: valueType.Fields, Values: value.Items()}, nil
}

// ParseJSON reads one JSON value.
func ParseJSON(text string) (record.Value, record.Type, error) {
	var parsed any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&parsed); err != nil {
		return record.Value{}, record.Type{}, err
	}
	if strings.TrimSpace(text[decoder.InputOffset():]) != "" {
		return record.Value{}, record.Type{}, errors.New("there is more after its end")
	}
	return fromJSON(parsed)
}

// Get returns the named var, or null.
func (v Vars) Get(name string) record.Value {
	if i := v.Layout.Index(name); i >= 0 {
		return v.Values[i]
	}
	return record.Value{}
}

func fromJSON(parsed any) (record.Value, record.Type, error) {
	var value record.Value
	var err error
	switch parsed := parsed.(type) {
	case string:
		value = record.NewString(parsed)
	case bool:
		value = record.NewBool(parsed)
	case json.Number:
		if n, notInt := parsed.Int64(); notInt == nil {
			value = record.NewInt(n)
		} else {
			value, err = record.ParseScientific(parsed.String())
		}
	case []any:
		items := make([]record.Value, len(parsed))
		for i := 0; i < len(parsed) && err == nil; i++ {
			if items[i], _, err = fromJSON(parsed[i]); items[i].Kind() == record.Group {
				err = errors.New("a list can't hold objects")
			}
		}
		return record.NewList(items), record.ListOf(record.Type{Kind: record.Any}), err
	case map[string]any:
		names := slices.Sorted(maps.Keys(parsed))
		items, fields := make([]record.Value, len(names)), make(record.Layout, len(names))
		for i := 0; i < len(names) && err == nil; i++ {
			fields[i].Name = names[i]
			items[i], fields[i].Type, err = fromJSON(parsed[names[i]])
		}
		return record.NewGroup(items), record.GroupOf(fields), err
	default:
		return value, record.Type{Kind: record.Any}, nil
	}
	return value, record.Type{Kind: value.Kind()}, err
}
