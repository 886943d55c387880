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
		RunE: interruptible(func(ctx context.Context, _ []string) error {
			p, err := project.LoadStores(a.dir)
			if err != nil {
				return err
			}
			url, err := daemon.ConsumersURL(ctx, p.Stores)
			if err == nil {
				fmt.Fprintln(a.out, url)
			}
			return err
		}),
	}
}
