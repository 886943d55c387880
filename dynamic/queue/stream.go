package queue

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"
)

// trustFor bounds how long a change goes unnoticed if the server's advisory of it does not reach us.
const trustFor = 2 * time.Second

// stream is what the queues in one stream share, across connections.
type stream struct {
	name    string
	slots   *semaphore.Weighted // one for each open batch, handed out in order of asking
	turn    *semaphore.Weighted // held while a burst is written, to keep its sequences together
	reading *sharedCall
	syncing *sharedCall
	latest  atomic.Pointer[snapshot]
	tails   tails
}

// snapshot is what the server said of a stream at one time.
type snapshot struct {
	jetstream.StreamInfo
	stream    *stream
	store     string // names this life of the stream; empty if there is none
	rawConfig map[string]json.RawMessage
	subjects  subjectSet
	reached   atomic.Uint64 // the highest sequence known since

	epoch, changes uint64
	taken          time.Time
}

func (c *Client) stream(name string) *stream {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.streams, func(s *stream) bool { return s.name == name }); i >= 0 {
		return c.streams[i]
	}
	s := &stream{
		name:    name,
		slots:   semaphore.NewWeighted(maxOpenBatches),
		turn:    semaphore.NewWeighted(1),
		reading: newSharedCall(),
		syncing: newSharedCall(),
	}
	c.streams = append(c.streams, s)
	return s
}

func (c *Client) knownStreams() []*stream {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.streams
}

// knownHome returns the stream that had subject when we last looked, or nil.
func (c *Client) knownHome(subject string) *snapshot {
	for _, s := range c.knownStreams() {
		if known := s.latest.Load(); known != nil && known.subjects.covers(subject) {
			return known
		}
	}
	return nil
}

// findHome is nil for a queue that no stream has.
func (c *Client) findHome(ctx context.Context, l *link, subject string) (*snapshot, error) {
	if home := c.knownHome(subject); home != nil && home.current(l) {
		return home, nil
	}
	homes, err := c.streamsWith(ctx, l, subject)
	if len(homes) == 0 {
		return nil, err
	}
	return homes[0], nil
}

// streamsWith asks which streams overlap a subject or wildcard, and reads them.
func (c *Client) streamsWith(ctx context.Context, l *link, subject string) ([]*snapshot, error) {
	var answer struct {
		Streams []string `json:"streams"`
	}
	if err := l.ask(ctx, "STREAM.NAMES", map[string]string{"subject": subject}, &answer); err != nil {
		return nil, err
	}
	var found []*snapshot
	for _, name := range answer.Streams {
		now, err := c.stream(name).read(ctx, l)
		if err != nil {
			return nil, err
		}
		if now.exists() {
			found = append(found, now)
		}
	}
	return found, nil
}

// read asks the server about the stream, which need not exist.
func (s *stream) read(ctx context.Context, l *link) (*snapshot, error) {
	err := s.reading.do(ctx, func() error {
		now := &snapshot{stream: s, epoch: l.epoch, changes: l.changes.Load(), taken: time.Now()}
		var answer json.RawMessage
		err := l.ask(ctx, "STREAM.INFO."+s.name, nil, &answer)
		if err == nil {
			err = now.decode(answer)
		}
		if err != nil && !hasCode(err, jetstream.JSErrCodeStreamNotFound) {
			return err
		}
		s.latest.Store(now)
		return nil
	})
	return s.latest.Load(), err
}

func (s *snapshot) decode(answer []byte) error {
	if err := json.Unmarshal(answer, &s.StreamInfo); err != nil {
		return err
	}
	s.store = s.stream.name + "@" + s.Created.UTC().Format(time.RFC3339Nano)
	s.reached.Store(s.State.LastSeq)
	for _, subject := range s.Config.Subjects {
		s.subjects.add(subject)
	}
	return json.Unmarshal(answer, &struct {
		Config *map[string]json.RawMessage `json:"config"`
	}{&s.rawConfig})
}

// editableConfig is the server's own words, as an update replaces the whole configuration.
func (s *snapshot) editableConfig() map[string]any {
	config := map[string]any{}
	for key, value := range s.rawConfig {
		config[key] = value
	}
	return config
}

func (s *snapshot) exists() bool { return s.store != "" }

func (s *snapshot) current(l *link) bool {
	return s.epoch == l.epoch && s.changes == l.changes.Load() && time.Since(s.taken) < trustFor
}

// reach notes that the stream has stored a message at sequence.
func (s *snapshot) reach(sequence uint64) {
	for known := s.reached.Load(); known < sequence && !s.reached.CompareAndSwap(known, sequence); {
		known = s.reached.Load()
	}
}

// newest returns the latest snapshot of the same life of the stream, on the same connection.
func (s *snapshot) newest() *snapshot {
	if latest := s.stream.latest.Load(); latest.store == s.store && latest.epoch == s.epoch {
		return latest
	}
	return s
}

// refusal says why chute can't deliver exactly once to the stream, if it can't.
func (s *snapshot) refusal() error {
	const another = "use another stream or queue name"
	config := &s.Config
	var fault string
	switch {
	case config.Retention != jetstream.LimitsPolicy:
		fault = "deletes messages once they are acknowledged, so it can't say how far a delivery got; " +
			"use a stream with limits retention, and let this one source from it"
	case config.Storage != jetstream.FileStorage:
		fault = "is kept in memory, and would lose files in a restart; make it again with file storage"
	case config.PersistMode == jetstream.AsyncPersistMode:
		fault = "acknowledges messages before it writes them; make it again with the default persist mode"
	case config.Sealed:
		fault = "is sealed; " + another
	case config.Mirror != nil:
		fault = "is a mirror; " + another
	case config.AllowMsgCounter:
		fault = "holds counters; " + another
	case config.NoAck:
		fault = "does not acknowledge messages; set no_ack to false in its configuration"
	case !config.AllowBatchPublish:
		fault = "does not allow fast batch publishing; set allow_batched to true in its configuration"
	default:
		return nil
	}
	return refuse("the stream %s %s", s.stream.name, fault)
}

// refusalOf is refusal for one queue in the stream.
func (s *snapshot) refusalOf(subject string) error {
	if t := s.Config.SubjectTransform; t != nil && (t.Source == "" || server.SubjectsCollide(subject, t.Source)) {
		return refuse("the stream %s stores this queue under another subject, so chute can't find its place in it; "+
			"remove the stream's subject_transform, or use another queue name", s.stream.name)
	}
	return s.refusal()
}

// makeRoom is the remedy for a stream that is full, or nearly.
func (s *snapshot) makeRoom() string {
	limit := "its limit"
	if s.madeByChute() {
		limit = "nats.max_bytes and restart chute, or edit the stream's limit"
	}
	return fmt.Sprintf("raise %s, or purge messages that have been read, keeping the last of each queue "+
		"(acknowledging frees nothing)", limit)
}
