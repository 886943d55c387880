package base

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/schemas"
)

// Keys is what a format takes beyond the keys that all of them do.
type Keys struct {
	Schema, Field, Kind string // names, with spaces between
	Nested              bool   // whether a field can be a group or a list
	Refines             bool   // `fields` only adds to those that the format finds itself, so it compiles them
}

const (
	commonSchemaKeys = "format fields per_message "
	commonFieldKeys  = "type required check optional scale format zone value sensitive "
	commonKindKeys   = "when fields parent occurs emit skip checks block "
)

func (s *Schema) foreignKeys(structure any, allowed string) error {
	var errs []error
	for key, value := range reflect.ValueOf(structure).Elem().Fields() {
		if name := key.Tag.Get("yaml"); name != "-" && !value.IsZero() && !slices.Contains(strings.Fields(allowed), name) {
			errs = append(errs, definition.At(fmt.Errorf("does not apply to the format %s; remove it", s.Format()), name))
		}
	}
	return errors.Join(errs...)
}

func (s *Schema) foreignFieldKeys(fields definition.Ordered[schemas.Field], keys Keys) error {
	var errs []error
	for _, entry := range fields {
		err := s.foreignKeys(&entry.Value, commonFieldKeys+keys.Field)
		if kind := entry.Value.Type; keys.Nested {
			err = errors.Join(err, s.foreignFieldKeys(entry.Value.Fields, keys))
		} else if kind == "group" || kind == "list" {
			err = errors.Join(err, definition.At(fmt.Errorf("the format %s can't hold a %s; a string takes one as JSON", s.Format(), kind), "type"))
		}
		errs = append(errs, definition.At(err, "fields", entry.Name))
	}
	return errors.Join(errs...)
}

func (s *Schema) foreignKindKeys(keys Keys) error {
	var errs []error
	for _, kind := range s.Def.Records {
		errs = append(errs, definition.At(errors.Join(s.foreignKeys(&kind.Value, commonKindKeys+keys.Kind), s.foreignFieldKeys(kind.Value.Fields, keys)), "records", kind.Name))
	}
	return errors.Join(errs...)
}

// SetLimit takes the value of a key, if it is given.
func SetLimit[L int | int64, G int | definition.Size](limit *L, given *G, most G, key string) error {
	switch {
	case given == nil:
	case *given < 1 || *given > most:
		return definition.At(fmt.Errorf("must be from 1 to %v", most), key)
	default:
		*limit = L(*given)
	}
	return nil
}

// CheckChoice is nil if a key is not given, or has one of its choices.
func CheckChoice(given, key string, choices ...string) error {
	if given == "" {
		return nil
	}
	return definition.At(definition.OneOf(given, choices...), key)
}
