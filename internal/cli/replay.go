package cli

import "github.com/spf13/cobra"

func (a *app) runsReplayCommand() *cobra.Command { return &cobra.Command{Use: "replay"} }
