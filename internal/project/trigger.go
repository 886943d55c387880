package project

import (
	"errors"

	"github.com/chute/chute/trigger"
	"github.com/chute/chute/trigger/unwrap"
)

// Trigger is a trigger of chute.yaml: which files it takes, and how they are unwrapped.
type Trigger struct {
	trigger.Settings
	Unwrapping
}

// Unwrapping is a name of its own, so that Trigger can embed two Settings.
type Unwrapping = unwrap.Settings

func (t *Trigger) resolve(projectDir string) error {
	return errors.Join(t.Settings.Resolve(projectDir), t.Unwrapping.Resolve(projectDir))
}
