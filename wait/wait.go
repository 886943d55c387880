// Package wait has the pause that the standard library lacks: one that a context can end.
package wait

import (
	"context"
	"time"
)

// For returns after length, or with its cause as soon as ctx has ended.
func For(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
	return context.Cause(ctx)
}
