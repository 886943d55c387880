package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/chute/chute/internal/testkit/natstest"
	"github.com/chute/chute/internal/testkit/rig"
	"github.com/chute/chute/torture/input"
)

const (
	replicas               = 3
	mainStream, soloStream = "CHUTE", "SOLO"
	receiptSubjects        = "chute.runs.*"
)

func streamConfig(name string) jetstream.StreamConfig {
	config := jetstream.StreamConfig{
		Name: name, Subjects: []string{input.Replicated + ".*"}, Replicas: replicas,
		Storage: jetstream.FileStorage, Discard: jetstream.DiscardNew, AllowBatchPublish: true,
	}
	if name == soloStream {
		config.Subjects, config.Replicas = []string{input.Solo + ".*"}, 1
	}
	return config
}

func (a *arena) createStreams(ctx context.Context) error {
	_, mainErr := rig.CreateStream(ctx, a.js, streamConfig(mainStream))
	_, soloErr := rig.CreateStream(ctx, a.js, streamConfig(soloStream))
	return errors.Join(mainErr, soloErr)
}

// stream returns one that has a leader.
func (a *arena) stream(ctx context.Context, name string) (stream jetstream.Stream, err error) {
	err = rig.Persist(ctx, "asking for the stream "+name, func(ctx context.Context) error {
		if stream, err = a.js.Stream(ctx, name); err == nil && stream.CachedInfo().Cluster.Leader == "" {
			return errors.New("it has no leader")
		}
		return err
	})
	return stream, err
}

func (a *arena) countReceipts(ctx context.Context) int {
	name, err := a.js.StreamNameBySubject(ctx, receiptSubjects)
	if err != nil {
		return 0
	}
	stream, err := a.js.Stream(ctx, name)
	if err != nil {
		return 0
	}
	return int(stream.CachedInfo().State.Msgs)
}

// awaitHealth waits until a server has caught up, so that the next fault leaves a quorum.
func awaitHealth(ctx context.Context, server *rig.Server) error {
	return rig.Persist(ctx, "waiting for "+server.Name, func(ctx context.Context) error {
		_, err := rig.Get(ctx, "http://"+server.Monitor+"/healthz", "")
		return err
	})
}

// cutTail shortens the newest file of a dead server's stream, as a power cut would.
func cutTail(server *rig.Server, stream string, random *rand.Rand) error {
	const mostBytes = 300 << 10
	dir := natstest.BlockDir(server.Store, stream)
	blocks, err := filepath.Glob(filepath.Join(dir, "*.blk"))
	newest := 0
	for _, block := range blocks {
		var number int
		_, _ = fmt.Sscanf(filepath.Base(block), "%d.blk", &number) // any other name counts as 0
		newest = max(newest, number)
	}
	if newest == 0 {
		return err
	}
	path := filepath.Join(dir, fmt.Sprint(newest, ".blk"))
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	return os.Truncate(path, info.Size()-random.Int64N(1+min(info.Size(), mostBytes)))
}
