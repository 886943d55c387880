package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/chute/chute/internal/daemon"
	"github.com/chute/chute/internal/project"
)

func (a *app) natsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "nats",
		Short: "Print the URL that lets a consumer into the embedded NATS server",
		Long: `Print the URL that lets a consumer into the embedded NATS server. It holds the
token, which stays the same from one start to the next, so treat it as a password.`,
		Example: "  export NATS_URL=$(chute nats)",
		Args:    arguments(),
		RunE: a.withProject(project.LoadStores, func(ctx context.Context, p *project.Project, _ []string) error {
			url, err := daemon.ConsumersURL(ctx, p.Stores)
			if err == nil {
				fmt.Fprintln(a.out, url)
			}
			return err
		}),
	}
}
