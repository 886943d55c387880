package cli

import (
	"context"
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
		RunE: a.withProject(project.LoadStores, func(_ context.Context, p *project.Project, _ []string) error {
			link, err := console.FindLink(p.Stores)
			if err == nil {
				fmt.Fprintln(a.out, link)
			}
			return err
		}),
	}
}
