package cli

import "github.com/spf13/cobra"

func (a *app) routesHistoryCommand() *cobra.Command { return &cobra.Command{Use: "history"} }
