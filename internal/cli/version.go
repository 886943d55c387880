package cli

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// linkedVersion is set by a release build, with -ldflags -X.
var linkedVersion string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && linkedVersion == "" {
		return info.Main.Version
	}
	return linkedVersion
}

func (a *app) versionCommand() *cobra.Command {
	return a.reporting(&cobra.Command{
		Use: "version", Short: "Print chute's version", Args: arguments(),
		RunE: func(*cobra.Command, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			if a.json {
				return a.out.object(map[string]string{"version": version(), "go": runtime.Version(), "platform": platform})
			}
			a.out.line("chute %s, built with %s for %s", version(), runtime.Version(), platform)
			return nil
		},
	})
}
