package daemon

import (
	"context"

	"github.com/chute/chute/internal/ledger"
)

// pruneRegularly runs in one daemon at a time.
func (s *shift) pruneRegularly(ctx context.Context, _ *ledger.Ledger) { <-ctx.Done() }
