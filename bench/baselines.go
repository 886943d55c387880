package main

import (
	"bytes"
	"context"
	"os"
	"runtime"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/oklog/ulid/v2"

	"github.com/chute/chute/dynamic/queue"
	"github.com/chute/chute/dynamic/queue/fastingest"
)

// What the bare publisher may have in flight.
const (
	windowMessages = 8 * fastingest.MaxFlow
	windowBytes    = 4 << 20
)

var converter = onInput("converter")

// onInput is a program that converts the file that it is given, to standard output.
func onInput(program string, args ...string) setup {
	return func(_ context.Context, t *trial, _ string) (command, error) {
		return command{program: program, args: append(args, t.input()), stdout: t.output()}, nil
	}
}

// barePublisher only sends: its messages are made before the clock starts.
func barePublisher(ctx context.Context, t *trial) (measurement, error) {
	var records []byte
	for n := range t.records() {
		records = cardAt(n + 1).appendResult(records)
	}
	return t.publish(ctx, records)
}

// convertThenPublish is the converter's time plus the bare publisher's for its output.
func convertThenPublish(ctx context.Context, t *trial) (measurement, error) {
	conversion, err := t.runOnInput(ctx, converter, "")
	if err != nil {
		return measurement{}, err
	}
	records, err := os.ReadFile(t.output())
	if err != nil {
		return measurement{}, err
	}
	m, err := t.publish(ctx, records)
	m.elapsed += conversion.elapsed
	return m, err
}

// prebuilt is a message, with the values of those headers that vary.
type prebuilt struct {
	id, file string
	body     []byte
}

// prebuild cuts lines of NDJSON into the messages that chute would send for the job.
func (j job) prebuild(records []byte) []prebuilt {
	messages := make([]prebuilt, 0, j.messages())
	var ids fastingest.Numberer
	for file := range j.files {
		name, delivery := fileName(file), ulid.Make().String()+".1."
		for n := range j.messagesPerFile() {
			end := 0
			for range min(j.perMessage, j.rows-n*j.perMessage) {
				end += bytes.IndexByte(records[end:], '\n') + 1
			}
			body := records[:end]
			if records = records[end:]; j.perMessage == 1 {
				body = bytes.TrimSuffix(body, []byte("\n"))
			}
			messages = append(messages, prebuilt{ids.Join(delivery, uint64(n+1), ""), name, body})
		}
	}
	return messages
}

// publish sends everything as one batch of fast ingest.
func (t *trial) publish(ctx context.Context, records []byte) (m measurement, err error) {
	const batchID = "BAREPUBLISHER001" // as long as chute's
	messages := t.prebuild(records)
	s, err := t.startStream(ctx)
	if err != nil {
		return m, err
	}
	publisher, err := fastingest.New(s.conn)
	if err != nil {
		return m, err
	}
	window := min(windowMessages, windowBytes/len(messages[0].body))
	flow := max(1, window/8)
	batch := publisher.Open(subject, batchID, flow)
	defer batch.Close()
	id, file := []string{""}, []string{""}
	header := nats.Header{
		queue.HeaderID: id, queue.HeaderFile: file, queue.HeaderPartner: {partner},
		queue.HeaderCount: {strconv.Itoa(t.messagesPerFile())}, queue.HeaderBatch: {batchID},
	}
	runtime.GC() // now, and not on the clock

	started := time.Now()
	for i, message := range messages {
		if i > window && i%flow == 0 {
			if err := batch.Await(ctx, uint64(i-window)); err != nil {
				return m, err
			}
		}
		id[0], file[0] = message.id, message.file
		if err := batch.Add(header, message.body); err != nil {
			return m, err
		}
	}
	if err := batch.End(); err != nil {
		return m, err
	}
	if _, err := batch.Committed(ctx); err != nil {
		return m, err
	}
	return t.conclude(ctx, s, usage{}, started)
}
