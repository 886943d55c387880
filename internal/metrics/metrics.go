// Package metrics shows a daemon to Prometheus. docs/monitoring.md lists what it shows.
//
// Labels come only from the project's own definitions and from fixed lists,
// never from a partner's file, so the number of series is bounded.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/chute/chute/internal/daemon"
)

// Handler serves an open daemon's metrics.
func Handler(d *daemon.Daemon) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), &collector{Daemon: d})
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

// metric is one name with its labels.
type metric struct {
	*prometheus.Desc
	kind prometheus.ValueType
}

func gauge(name, help string, labels ...string) metric {
	return metric{prometheus.NewDesc("chute_"+name, help, labels, nil), prometheus.GaugeValue}
}

func counter(name, help string, labels ...string) metric {
	return metric{prometheus.NewDesc("chute_"+name, help, labels, nil), prometheus.CounterValue}
}

// These are of one daemon.
var (
	buildInfo     = gauge("build_info", "1, with the program's version.", "version")
	ready         = gauge("ready", "1 if the daemon can work.")
	databaseUp    = gauge("database_up", "1 if the database takes writes.")
	natsUp        = gauge("nats_up", "1 if there is a connection to NATS.")
	reloadOK      = gauge("last_reload_successful", "0 if the last reload was refused.")
	paused        = gauge("paused", "Kinds of work that are waiting out an outage.")
	triggerUp     = gauge("trigger_up", "1 if nothing keeps failing for a trigger that runs in this daemon.", "flow", "trigger")
	triggerListed = gauge("trigger_last_listing_timestamp_seconds", "When a trigger last read its whole folder.", "flow", "trigger")
	diskFree      = gauge("disk_free_bytes", "Free space on the disk of the data folder or the archive.", "store")
	diskSize      = gauge("disk_size_bytes", "The size of that disk.", "store")
	diskReserve   = gauge("disk_reserve_bytes", "The free space at which work stops.")

	runsTotal    = counter("runs_total", "Times that a run came to rest in this daemon.", "flow", "state")
	recordsTotal = counter("records_total", "Records in the runs that were done.", "flow")
	rejected     = counter("records_rejected_total", "Those of them that were rejected.", "flow")
	bytesRead    = counter("read_bytes_total", "Bytes of files that were read to prepare them.")
	messagesSent = counter("sent_messages_total", "Messages handed to queues, folders and tables.")
	runDuration  = prometheus.NewDesc("chute_run_duration_seconds", "From the taking of a file until its run was done.", []string{"flow"}, nil)
)

// These come from the ledger, and are the same in every daemon of a project.
var (
	runs          = gauge("runs", "Runs that are working, held or failed.", "state")
	oldestWorking = gauge("oldest_working_run_age_seconds", "How long ago the oldest working run was taken, or 0.")
	alerts        = gauge("alerts", "Open alerts, but for those of runs and the database.", "kind")
	late          = gauge("late_files", "Items of expect that are late.", "flow")
	receipts      = gauge("receipts_waiting", "Receipts that are not yet published.")
	events        = gauge("events_waiting", "Events that some webhook has not yet taken.")
)
