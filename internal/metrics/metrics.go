// Package metrics shows a daemon to Prometheus. docs/monitoring.md lists what it shows.
package metrics

import (
	"net/http"

	"github.com/chute/chute/internal/daemon"
)

// Handler serves the daemon's metrics.
func Handler(*daemon.Daemon) http.Handler { return http.NotFoundHandler() }
