package flow

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/chute/chute/dynamic/mapping"
)

// CalledAlone is the error for a subflow that is named as a mapping.
func CalledAlone(name string) error {
	return fmt.Errorf("%s is a subflow, which can't run alone; name a mapping that has the step `call: %[1]s`", name)
}

// readSubflows returns every subflow, as far as it could be read, and the mistakes of all.
func readSubflows(texts map[string]Text) (mapping.Subflows, error) {
	subflows := mapping.Subflows{}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		var err error
		given := &mapping.Subflow{}
		if given.Document, err = texts[name].read(given); err == nil {
			err = given.Check()
		}
		subflows[name], errs = given, append(errs, err)
	}
	return subflows, errors.Join(errs...)
}

// checkSubflows type-checks each one by itself. A mistake that several callers lead to is given once.
func checkSubflows(subflows mapping.Subflows) error {
	var errs []error
	broken := map[string]bool{}
	names := slices.Sorted(maps.Keys(subflows))
	calls := make([]mapping.Step, len(names))
	for i := range names {
		calls[i].Call = &names[i]
	}
	calleesFirst, err := subflows.Reached(calls)
	for _, name := range calleesFirst {
		called, _ := subflows.Reached(subflows[name].Steps)
		if broken[name] = slices.ContainsFunc(called, func(n string) bool { return broken[n] }); !broken[name] && err == nil {
			mistake := subflows.CheckAlone(name)
			broken[name], errs = mistake != nil, append(errs, mistake)
		}
	}
	return errors.Join(append(errs, err)...)
}
