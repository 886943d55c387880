package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/chute/chute/internal/console"
	"github.com/chute/chute/internal/project"
)

func (a *app) consoleCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "console",
		Short: "Print the link that signs in to the running daemon's web console",
		Long: `Print the link that signs in to the running daemon's web console. It holds the
token, so treat it as a password.`,
		Args: arguments(),
		RunE: func(*cobra.Command, []string) error {
			p, err := project.LoadStores(a.dir)
			if err != nil {
				return err
			}
			link, err := console.FindLink(p.Stores)
			if err == nil {
				fmt.Fprintln(a.out, link)
			}
			return err
		},
	}
}
