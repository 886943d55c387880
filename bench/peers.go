package main

import (
	"context"
	"embed"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
)

//go:embed peers
var peerFiles embed.FS

// peers are looked for on PATH.
var peers = []string{"telegraf", "bento", "duckdb", "mlr", "psql"}

var (
	// bentoInOrder is what it takes for Bento to keep a file's order.
	bentoInOrder = []string{"THREADS=1", "MAX_IN_FLIGHT=1"}
	// telegrafEager has Telegraf look and flush every 5 ms, where delay counts and not rate.
	telegrafEager = []string{"INTERVAL=5ms", "FLUSH_INTERVAL=5ms"}
)

// peer gives a program the configurations, and the variables that they read. Later ones win.
func (t *trial) peer(program, url string, env []string, args ...string) (command, error) {
	common := []string{
		"NATS_URL=" + url, "NATS_STREAM=" + streamName, "NATS_SUBJECT=" + subject,
		"INPUT_FILE=" + filepath.ToSlash(t.input()), "INPUT_GLOB=staging/*.csv", "INPUT_DIR=inbox", "DONE_DIR=done",
		"OUTPUT_FILE=" + filepath.Base(t.output()), "THREADS=" + strconv.Itoa(runtime.NumCPU()),
	}
	err := errors.Join(t.copyFolder(peerFiles, "peers"), os.Mkdir(t.path("done"), 0o700))
	return command{program: program, args: args, env: slices.Concat(common, env)}, err
}

func telegraf(config string, env ...string) setup {
	return func(_ context.Context, t *trial, url string) (command, error) {
		return t.peer("telegraf", url, append([]string{"GOGC=400"}, env...), "--config", config)
	}
}

func bento(config string, env ...string) setup {
	return func(_ context.Context, t *trial, url string) (command, error) {
		return t.peer("bento", url, append([]string{"GOGC=800", "AUTO_REPLAY=false"}, env...), "-c", config)
	}
}

func duckDB(_ context.Context, t *trial, _ string) (command, error) {
	return t.peer("duckdb", "", nil, "-f", "duckdb-cards.sql")
}

func miller(_ context.Context, t *trial, _ string) (command, error) {
	c, err := t.peer("mlr", "", nil, "--icsv", "--ojsonl", "-S", "put", "-f", "miller-cards.mlr", t.input())
	c.stdout = t.output()
	return c, err
}

func duckDBOnJSON(layout string) setup {
	return func(_ context.Context, t *trial, _ string) (command, error) {
		return t.peer("duckdb", "", []string{"JSON_FORMAT=" + layout}, "-f", "duckdb-json.sql")
	}
}
