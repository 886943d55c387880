package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"

	"github.com/chute/chute/internal/testkit/proxytest"
	"github.com/chute/chute/internal/testkit/rig"
	"github.com/chute/chute/wait"
)

// daemon is a place for a chute process, with a proxy of its own to each server.
type daemon struct {
	*arena
	name, console string
	lines         []*line // the first leads to PostgreSQL

	sync.Mutex // held by a fault that has stopped or frozen the process
	process    *rig.Process
}

// line is a daemon's way to one server.
type line struct {
	*proxytest.Proxy
	daemon *daemon
	server string
}

func (l *line) String() string { return l.daemon.name + " to " + l.server }

func (l *line) isToDatabase() bool { return l == l.daemon.lines[0] }

// cut drops the connections that are open now.
func (l *line) cut() {
	l.SetDown(true)
	l.SetDown(false)
}

// startDaemons starts them together on an empty database, and then gives them their routes.
func (a *arena) startDaemons(ctx context.Context) error {
	for i := range a.daemons {
		d, err := a.newDaemon(i)
		if err == nil {
			err = d.start()
		}
		if err != nil {
			return err
		}
		a.crew = append(a.crew, d)
		a.atClose(func() { d.process.Kill() })
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errors.New("it did not get ready"))
	defer cancel()
	for _, d := range a.crew {
		if err := d.process.AwaitLog(ctx, "ready"); err != nil {
			return err
		}
	}
	_, err := rig.Output(a.crew[0].command("routes", "import", "routes.csv"))
	return err
}

func (a *arena) newDaemon(i int) (d *daemon, err error) {
	d = &daemon{arena: a, name: fmt.Sprint("chute-", i+1)}
	d.console, err = rig.FreeAddr()
	err = errors.Join(err, d.addLine("PostgreSQL", a.postgresAddr))
	for j := range a.nats {
		server := a.nats[(i+j)%len(a.nats)] // each daemon prefers another
		err = errors.Join(err, d.addLine(server.Name, server.Addr))
	}
	return d, err
}

func (d *daemon) addLine(server, address string) error {
	proxy, err := proxytest.Listen(address)
	if err == nil {
		d.lines = append(d.lines, &line{proxy, d, server})
		d.atClose(proxy.Close)
	}
	return err
}

func (d *daemon) command(args ...string) *exec.Cmd {
	database := func(name string) string {
		return strings.Replace(d.postgres.URL(name), d.postgresAddr, d.lines[0].Addr(), 1)
	}
	var urls []string
	for _, l := range d.lines[1:] {
		urls = append(urls, "nats://"+l.Addr())
	}
	return rig.Command(d.path("project"), []string{
		"DATA_DIR=" + d.disk.path(d.name), "LEDGER=" + database(ledgerDatabase), "WAREHOUSE=" + database(warehouseDatabase),
		"NATS=" + strings.Join(urls, ","), "CHUTE_CONSOLE_LISTEN=" + d.console,
	}, d.chute, args...)
}

func (d *daemon) start() error {
	process, err := rig.Start(d.command("run"), d.path(d.name+".log"))
	if err == nil {
		d.process = process
	}
	return err
}

// revive starts a daemon that ended by itself, which only a start on a full disk excuses.
func (d *daemon) revive() error {
	select {
	case <-d.process.Ended:
	default:
		return nil
	}
	log, _ := os.ReadFile(d.process.Log)
	log = bytes.TrimSpace(log)
	if lastLine := log[bytes.LastIndexByte(log, '\n')+1:]; !bytes.HasPrefix(lastLine, []byte("chute: ")) || !bytes.Contains(lastLine, []byte("no space left")) {
		d.troubles.add(d.process.Explain(errors.New("ended by itself")))
	}
	return d.start()
}

// finish stops the daemon for good, and looks in its log for what a kill may have hidden.
func (d *daemon) finish() error {
	err := d.process.Stop(patience)
	for _, text := range []string{"DATA RACE", "panic: ", "fatal error: "} {
		if logged, _ := d.process.Logs(text); logged {
			err = errors.Join(err, fmt.Errorf("the log of %s has %q", d.name, text))
		}
	}
	return err
}

// supervise does what systemd would, until ctx ends.
func (a *arena) supervise(ctx context.Context) {
	for wait.For(ctx, 5*poll) == nil {
		for _, d := range a.crew {
			if d.TryLock() {
				a.troubles.add(d.revive())
				d.Unlock()
			}
		}
	}
}
