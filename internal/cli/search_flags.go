package cli

import (
	"github.com/spf13/cobra"

	"github.com/chute/chute/internal/desk"
)

// addSearchFlags gives a command the filters that choose runs.
func addSearchFlags(command *cobra.Command, search *desk.Search) {
	flags := command.Flags()
	flags.StringVar(&search.State, "state", "", "only those in this state")
	flags.StringVar(&search.Flow, "flow", "", "only this flow's")
	flags.StringVar(&search.Partner, "partner", "", "only those of this partner, in any letter case")
	flags.StringVar(&search.Queue, "queue", "", "only those with a delivery to this queue or destination")
	flags.StringVar(&search.File, "file", "", "only those with this in the file's name, in any letter case")
	flags.StringVar(&search.Since, "since", "", "only those taken in the last 2h or 7d, or since a date or time like 2026-03-14")
	flags.StringVar(&search.Until, "until", "", "only those taken before then; a date includes that day")
}
