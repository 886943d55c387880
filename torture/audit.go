package main

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/chute/chute/internal/testkit/rig"
	"github.com/chute/chute/torture/check"
)

// audit shows the checker all that arrived, read as its users would read it.
func (a *arena) audit(ctx context.Context) (check.Report, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, a.length+2*patience, errors.New("the check took too long"))
	defer cancel()
	c := check.New(a.files)
	for _, read := range []func(context.Context, *check.Checker) error{a.readQueues, a.readTable, a.readFolder, a.readRuns, a.readReceipts} {
		if err := read(ctx, c); err != nil {
			return check.Report{}, err
		}
	}
	a.troubles.add(a.compareReplicas(ctx))
	return c.Finish(), nil
}

func (a *arena) readStream(ctx context.Context, name string, visit func(jetstream.Msg, *jetstream.MsgMetadata) error) error {
	stream, err := a.stream(ctx, name)
	if err != nil || stream.CachedInfo().State.Msgs == 0 {
		return err
	}
	return rig.ReadStream(ctx, stream, 0, stream.CachedInfo().State.LastSeq, visit)
}

func (a *arena) readQueues(ctx context.Context, c *check.Checker) error {
	visit := func(m jetstream.Msg, stored *jetstream.MsgMetadata) error {
		h := m.Headers()
		c.Message(check.Message{
			Queue: m.Subject(), Sequence: stored.Sequence.Stream, Body: m.Data(),
			ID: h.Get("Chute-Id"), Count: h.Get("Chute-Count"), Partner: h.Get("Chute-Partner"), File: h.Get("Chute-File"),
		})
		return nil
	}
	return errors.Join(a.readStream(ctx, mainStream, visit), a.readStream(ctx, soloStream, visit))
}

func (a *arena) readTable(ctx context.Context, c *check.Checker) error {
	a.warehouse.SetMaxIdleConns(0) // they are from before the restarts
	rows, err := a.warehouse.QueryContext(ctx, selectRows)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var row sql.RawBytes
		if err := rows.Scan(&row); err != nil {
			return err
		}
		c.Row(row)
	}
	return rows.Err()
}

func (a *arena) readFolder(_ context.Context, c *check.Checker) error {
	a.collector.stop()
	for i, name := range a.collector.names {
		file, err := os.Open(a.collector.path(i))
		if err != nil {
			return err
		}
		if err := errors.Join(c.Document(name, file), file.Close()); err != nil {
			return err
		}
	}
	left, err := os.ReadDir(a.outbox())
	for _, file := range left {
		if strings.HasPrefix(file.Name(), ".chute-") {
			a.litter++
		} else {
			a.troubles.add(fmt.Errorf("%s was never seen to appear in the folder", file.Name()))
		}
	}
	return err
}

func (a *arena) readRuns(_ context.Context, c *check.Checker) error {
	listed, err := rig.Output(a.crew[0].command("runs", "list", "--json"))
	for line := range bytes.Lines(listed) {
		var run check.Run
		if err := json.Unmarshal(line, &run); err != nil {
			return fmt.Errorf("runs list: %w", err)
		}
		c.Run(run)
	}
	return err
}

func (a *arena) readReceipts(ctx context.Context, c *check.Checker) error {
	name, err := a.js.StreamNameBySubject(ctx, receiptSubjects)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	return a.readStream(ctx, name, func(m jetstream.Msg, _ *jetstream.MsgMetadata) error {
		c.Receipt(m.Subject(), m.Data())
		return nil
	})
}

// compareReplicas covers those that the checker did not read, as far as their counts go.
func (a *arena) compareReplicas(ctx context.Context) (err error) {
	for giveUp := time.Now().Add(patience / 4); time.Now().Before(giveUp) && ctx.Err() == nil; time.Sleep(poll) {
		var states []replicaState
		for _, server := range a.nats {
			state, err := askReplica(ctx, server)
			if err != nil {
				return err
			}
			states = append(states, state)
		}
		if len(slices.Compact(slices.Clone(states))) == 1 {
			return nil
		}
		err = fmt.Errorf("the stream's replicas differ: %+v", states)
	}
	return err
}

type replicaState struct {
	Messages, Bytes uint64
	Last            uint64 `json:"last_seq"`
}

func askReplica(ctx context.Context, server *rig.Server) (replicaState, error) {
	var answer struct {
		Accounts []struct {
			Streams []struct {
				Name  string
				State replicaState
			} `json:"stream_detail"`
		} `json:"account_details"`
	}
	text, err := rig.Get(ctx, "http://"+server.Monitor+"/jsz?streams=true", "")
	if err == nil {
		err = json.Unmarshal(text, &answer)
	}
	for _, account := range answer.Accounts {
		for _, stream := range account.Streams {
			if stream.Name == mainStream {
				return stream.State, nil
			}
		}
	}
	return replicaState{}, errors.Join(fmt.Errorf("%s has no replica of the stream", server.Name), err)
}
