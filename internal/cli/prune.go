package cli

import "github.com/spf13/cobra"

func (a *app) pruneCommands() []*cobra.Command { return nil }
