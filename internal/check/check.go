// Package check finds what is wrong with a project: its definitions, routes and connections. It sends nothing.
package check

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/internal/daemon"
	"github.com/chute/chute/internal/desk"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/record"
)

const patience = 10 * time.Second

// Status is how much a Finding matters.
type Status string

// The statuses. Only a Problem fails a check.
const (
	OK      Status = "ok"
	Skipped Status = "skipped"
	Warning Status = "warning"
	Problem Status = "problem"
)

// Finding is one line of a check. It is fit to be shown.
type Finding struct {
	Status  Status `json:"status"`
	Subject string `json:"subject"`
	Message string `json:"message"`
}

// Project checks all of the project in dir. It tells each finding at once, and counts the problems.
func Project(ctx context.Context, dir string, tell func(Finding)) (problems int) {
	c := &checker{tell: tell}
	if p, err := project.Load(dir); c.judgeDefinitions(p, err) {
		c.checkProject(ctx, p)
	}
	return c.problems
}

type checker struct {
	tell     func(Finding)
	problems int
}

func (c *checker) say(status Status, subject, message string) {
	c.tell(Finding{status, subject, record.SafeLines(message)})
}

func count(n int, noun string) string { return english.Plural(n, noun, "") }

// judge reports each of err's problems or, if there are none, what is well.
func (c *checker) judge(subject string, err error, well string) bool {
	for _, problem := range definition.Split(err) {
		c.problems++
		c.say(Problem, subject, problem.Error())
	}
	if err == nil && well != "" {
		c.say(OK, subject, well)
	}
	return err == nil
}

func (c *checker) judgeDefinitions(p *project.Project, err error) bool {
	if !c.judge("definitions", err, "") {
		return false
	}
	texts := p.Catalog.Texts
	c.say(OK, "definitions", count(len(p.Flows), "flow")+", "+count(len(texts.Schemas), "schema")+", "+count(len(texts.Mappings), "mapping"))
	return true
}

func (c *checker) checkProject(ctx context.Context, p *project.Project) {
	c.judge("console", p.Console.Check(), "")
	c.judge("archive", p.Archive().CheckKeys(), "")
	c.checkDaemon(ctx, p)
	var queues []string
	db, err := p.OpenDatabase(ctx)
	if c.judge("database", err, p.Database.String()) {
		defer db.Close()
		s := desk.Desk{Project: p, DB: db}
		c.checkRoutes(ctx, s)
		for _, f := range p.Flows {
			c.judge("flow "+f.Name, f.Check(f.PartnerGiven()), "") // again, now that its lookup steps can query
			c.checkLookupQuery(ctx, s, f)
		}
		c.checkTriggers(ctx, s)
		c.checkDestinations(ctx, s)
		c.checkRuns(ctx, db.Ledger)
		c.judge("ledger", s.RefuseBehind(ctx), "")
		queues, err = db.Ledger.Queues(ctx)
		c.judge("database", err, "")
	}
	if p.UsesQueues() {
		c.checkNATS(ctx, p, queues)
	}
}

// checkDaemon tells whoever has edited a definition that this alone changes nothing.
func (c *checker) checkDaemon(ctx context.Context, p *project.Project) {
	running, ok := daemon.Running(ctx, p.Stores)
	for _, f := range p.Flows {
		if ok && running.Definitions[f.Name] != ledger.PinHash(f.Pin()) {
			c.say(Warning, "flow "+f.Name, fmt.Sprintf("the running daemon has not loaded these definitions; reload it with: kill -HUP %d", running.PID))
		}
	}
}

func (c *checker) checkRuns(ctx context.Context, book *ledger.Ledger) {
	for _, state := range []ledger.State{ledger.Held, ledger.Failed} {
		if runs, err := book.Unfinished(ctx, state); c.judge("runs", err, "") && runs > 0 {
			c.say(Warning, "runs", fmt.Sprintf("%d %s; see: chute runs list --state %[2]s", runs, state))
		}
	}
}

func (c *checker) checkNATS(ctx context.Context, p *project.Project, queues []string) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	broker, err := daemon.Visit(ctx, p.Stores, slog.New(slog.DiscardHandler))
	if !c.judge("nats", err, "") {
		return
	}
	defer broker.Close()
	warnings, err := broker.Check(ctx, queues...)
	c.judge("nats", err, p.NATS.String())
	for _, warning := range warnings {
		c.say(Warning, "nats", warning)
	}
}
