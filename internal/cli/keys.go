package cli

import "github.com/spf13/cobra"

func (a *app) keyCommands() []*cobra.Command { return nil }
