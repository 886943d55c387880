package cli

import "github.com/spf13/cobra"

func (a *app) databaseCommands() []*cobra.Command { return nil }
