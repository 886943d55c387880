package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

const (
	pageSize    = 1000
	screenItems = 50
)

// limitFlag adds --limit to a command that lists, and returns a way to read it. Zero is all.
func (a *app) limitFlag(command *cobra.Command) func() int {
	limit := command.Flags().Uint("limit", 0, fmt.Sprintf("the most to list (default: %d on a terminal, otherwise all)", screenItems))
	return func() int {
		if !command.Flags().Changed("limit") && a.out.terminal && !a.json {
			return screenItems
		}
		return int(min(*limit, 1<<31-1))
	}
}

// list calls printPage, which says how many it printed, until there are no more or the limit is reached.
func (a *app) list(things string, limitFlag func() int, printPage func(size int) (int, error)) error {
	limit, listed := limitFlag(), 0
	for more := true; more; {
		size := pageSize
		if limit > 0 {
			size = min(size, limit-listed)
		}
		printed, err := printPage(size)
		if err != nil {
			return err
		}
		listed += printed
		more = printed == size && listed != limit
	}
	if err := a.out.Flush(); err != nil || a.json {
		return err
	}
	switch listed {
	case 0:
		fmt.Fprintf(a.errOut, "No %s.\n", things)
	case limit:
		fmt.Fprintf(a.errOut, "These are the newest %d; --limit 0 lists all.\n", limit)
	}
	return nil
}
