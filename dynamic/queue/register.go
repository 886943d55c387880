package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/chute/chute/wait"
)

// sizeKey marks a stream as made by chute, and holds the max_bytes that chute
// last gave it. A limit that someone edited so stays until the setting changes.
const sizeKey = "chute.max_bytes"

var errUnsettled = errors.New("someone else keeps changing the subjects of NATS streams; chute will add its own again")

// register creates or extends chute's stream until every name is in some
// stream. Anyone may overwrite an update, so it reads back what it wrote.
func (c *Client) register(ctx context.Context, l *link, names []Name) error {
	if err := c.registering.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.registering.Release(1)
	const tries = 16
	inTurn := false
	for try := range tries {
		own, err := c.own.read(ctx, l)
		if err != nil {
			return err
		}
		subjects, err := c.missingSubjects(ctx, l, names)
		switch {
		case err != nil:
			return err
		case len(subjects) == 0 && !c.needsEditing(own):
			return nil
		case !own.exists():
			err = c.create(ctx, l, subjects)
		case own.refusal() != nil:
			return own.refusal()
		case own.leaderless():
			err = wait.For(ctx, time.Duration(try+1)*20*time.Millisecond) // an update now would go unanswered
		case !inTurn:
			inTurn = true
			defer c.takeTurn(ctx, l)() // and then read what the one before has written
		default:
			err = c.update(ctx, l, own, subjects)
		}
		if err != nil && !hasCode(err, jetstream.JSErrCodeStreamNameInUse, jetstream.JSErrCodeStreamNotFound, codeSubjectsTaken) {
			return c.explainConfig(err)
		}
	}
	return errUnsettled
}

// missingSubjects lists what chute's stream must gain to hold the names that no stream has.
func (c *Client) missingSubjects(ctx context.Context, l *link, names []Name) ([]string, error) {
	var missing []string
	var added subjectSet
	taken := map[string]bool{}
	for _, name := range names {
		if added.covers(name.Subject) || c.knownHome(name.Subject) != nil {
			continue
		}
		claim := name.Subject
		if checkPattern(name.Pattern) == nil && server.SubjectMatchesFilter(name.Subject, name.Pattern) {
			claim = name.Pattern
		}
		if !taken[claim] {
			holders, err := c.streamsWith(ctx, l, claim)
			if err != nil {
				return nil, err
			}
			taken[claim] = len(holders) > 0 || claim != name.Subject && overlapsAny(claim, missing)
		}
		if taken[claim] {
			if claim = name.Subject; c.knownHome(claim) != nil {
				continue
			}
		}
		added.add(claim)
		missing = append(missing, claim)
	}
	return missing, nil
}

func (c *Client) create(ctx context.Context, l *link, subjects []string) error {
	return c.edit(ctx, l, "CREATE", len(subjects), jetstream.StreamConfig{
		Name:              c.own.name,
		Description:       "The queues that chute delivers to",
		Subjects:          subjects,
		Storage:           jetstream.FileStorage,
		Retention:         jetstream.LimitsPolicy,
		Discard:           jetstream.DiscardNew,
		MaxBytes:          c.maxBytes(),
		Replicas:          c.settings.Replicas,
		AllowBatchPublish: true,
		Metadata:          map[string]string{sizeKey: strconv.FormatInt(c.maxBytes(), 10)},
	})
}

func (c *Client) update(ctx context.Context, l *link, own *snapshot, subjects []string) error {
	config := own.editableConfig()
	config["subjects"] = slices.Concat(own.Config.Subjects, subjects)
	if c.needsReplicas(own) {
		config["num_replicas"] = c.settings.Replicas
	}
	if c.needsResizing(own) {
		metadata := maps.Clone(own.Config.Metadata)
		metadata[sizeKey] = strconv.FormatInt(c.maxBytes(), 10)
		config["max_bytes"], config["metadata"] = c.maxBytes(), metadata
	}
	return c.edit(ctx, l, "UPDATE", len(own.Config.Subjects)+len(subjects), config)
}

func (c *Client) needsEditing(s *snapshot) bool {
	return c.needsResizing(s) || c.needsReplicas(s) || s.stream == c.own && c.unsaved.Load()
}

func (c *Client) maxBytes() int64 { return cmp.Or(int64(c.settings.MaxBytes), -1) }

func (s *snapshot) madeByChute() bool { return s.Config.Metadata[sizeKey] != "" }

// sizeChanged reports whether max_bytes is not what chute last gave its stream.
func (c *Client) sizeChanged(s *snapshot) bool {
	return !c.sized.Load() && s.stream == c.own && s.madeByChute() &&
		s.Config.Metadata[sizeKey] != strconv.FormatInt(c.maxBytes(), 10)
}

// needsResizing holds back a lower limit unless the stream is well under it,
// since the server would delete messages to meet it.
func (c *Client) needsResizing(s *snapshot) bool {
	limit, before := c.maxBytes(), s.Config.MaxBytes
	return c.sizeChanged(s) && (limit < 0 || before > 0 && limit >= before || !nearlyFull(s.State.Bytes, limit))
}

// explainConfig sorts the server's objection to chute's stream into a refusal or an outage.
func (c *Client) explainConfig(err error) error {
	objection, ok := errors.AsType[*jetstream.APIError](err)
	switch {
	case !ok:
		return err
	case hasCode(err, codeNotClustered):
		return c.refuseUnclustered()
	case hasCode(err, codeNoPeers):
		return fmt.Errorf("the NATS cluster has too few servers with room for %d replicas of the stream %s (%s); "+
			"start the rest, or lower nats.replicas or nats.max_bytes", max(c.settings.Replicas, 1), c.own.name, objection.Description)
	case hasCode(err, codeReconfiguring):
		return fmt.Errorf("the replicas of the stream %s are being changed; chute goes on when that is done", c.own.name)
	case hasCode(err, codeNoStorage):
		return refuse("NATS has no room for the stream %s; lower nats.max_bytes, or give the server or account more storage", c.own.name)
	case objection.Code == 400:
		return refuse("NATS refused to set up the stream %s: %s; change that limit of the account, or set nats.max_bytes if it asks for one",
			c.own.name, objection.Description)
	}
	return fmt.Errorf("NATS could not set up the stream %s: %s; look in the server's log", c.own.name, objection.Description)
}
