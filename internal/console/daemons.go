package console

import (
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/chute/chute/internal/daemon"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/record"
	"github.com/chute/chute/sqldb"
)

type daemonsView struct {
	Daemons  []member `json:"daemons"`
	Shared   bool     `json:"shared"` // more can join
	Database string   `json:"database"`
	Changed  []string `json:"changed_on_disk"`
}

func (daemonsView) title() string { return "Daemons" }

type member struct {
	Host    string    `json:"host"`
	PID     int       `json:"pid"`
	Version string    `json:"version"`
	Started time.Time `json:"started"`
	This    bool      `json:"this"` // it serves this console
	// Differs lists the flows that it has other definitions of than this one.
	Differs []string            `json:"differs,omitempty"`
	Holds   map[string][]string `json:"holds"` // by kind of work
}

func (v *visit) daemons() (view, error) {
	d := daemonsView{Shared: v.Database.Dialect != sqldb.SQLite, Database: v.Database.String(), Changed: append([]string{}, v.ChangedFiles()...)}
	if !d.Shared {
		only, err := v.onlyDaemon()
		d.Daemons = []member{only}
		return d, err
	}
	pins := map[string]string{}
	for _, f := range v.Flows {
		pins[f.Name] = ledger.PinHash(f.Pin())
	}
	members, err := v.DB.Ledger.Members(v.ctx)
	for _, m := range members {
		one := member{Host: m.Host, PID: m.PID, Version: m.Version, Started: m.Started, This: v.IsThisProcess(m), Holds: map[string][]string{}}
		for _, lease := range m.Leases {
			one.hold(lease)
		}
		for _, flow := range slices.Sorted(maps.Keys(pins)) {
			if m.Definitions[flow] != pins[flow] && !one.This {
				one.Differs = append(one.Differs, flow)
			}
		}
		d.Daemons = append(d.Daemons, one)
	}
	return d, err
}

func (m member) hold(lease string) {
	kind, name, _ := strings.Cut(lease, " ")
	m.Holds[kind] = append(m.Holds[kind], record.Safe(name))
}

// onlyDaemon has all the work, and needs no leases for it.
func (v *visit) onlyDaemon() (member, error) {
	host, _ := os.Hostname() // it is only shown
	m := member{Host: host, PID: os.Getpid(), Version: daemon.Version, Started: v.daemon.since, This: true, Holds: map[string][]string{}}
	for _, f := range v.Flows {
		m.hold("flow " + f.Name)
		for _, t := range f.Triggers {
			m.hold("trigger " + f.Name + " " + t.Key())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(v.Destinations)) {
		m.hold("destination " + name)
	}
	queues, err := v.DB.Ledger.Queues(v.ctx)
	for _, queue := range queues {
		m.hold("queue " + queue)
	}
	return m, err
}
