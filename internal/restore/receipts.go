package restore

import (
	"context"

	"github.com/chute/chute/internal/ledger"
)

func (w *Witness) compareReceipts(context.Context, ledger.Lineage) (string, error) { return "", nil }
