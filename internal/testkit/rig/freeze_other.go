//go:build !unix

package rig

import "errors"

// Freeze needs Unix.
func (*Process) Freeze() error { return errors.ErrUnsupported }

// Thaw needs Unix.
func (*Process) Thaw() error { return errors.ErrUnsupported }
