package queue

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/nats-io/nats.go/jetstream"
)

// Check tries the server, chute's stream if it exists, and the streams that
// hold any of the given queues. It changes nothing. An error is an outage,
// unless it is a *RefusedError.
func (c *Client) Check(ctx context.Context, queues ...string) (warnings []string, err error) {
	l, own, warnings, err := c.inspect(ctx)
	if err != nil {
		return nil, err
	}
	ofCluster, err := c.checkCluster(l, own)
	if err != nil {
		return nil, err
	}
	if warnings = append(warnings, ofCluster...); own.exists() {
		if err := own.refusal(); err != nil {
			return nil, err
		}
		warnings = slices.Concat(warnings, own.dropWarnings(), c.replicaWarnings(own))
	}
	if c.sizeChanged(own) && !c.needsResizing(own) {
		warnings = append(warnings, fmt.Sprintf("nats.max_bytes is not applied, as the stream %s already holds %s; raise it, or purge messages that have been read",
			own.stream.name, humanize.IBytes(own.State.Bytes)))
	}
	seen := map[*stream]bool{c.own: true}
	for _, subject := range queues {
		homes, err := c.streamsWith(ctx, l, subject)
		if err != nil {
			return nil, err
		}
		for _, home := range homes {
			if err := home.refusalOf(subject); err != nil {
				return nil, err
			}
			if !seen[home.stream] {
				warnings = slices.Concat(warnings, home.spaceWarnings(), home.dropWarnings(), c.replicaWarnings(home))
			}
			seen[home.stream] = true
		}
	}
	return warnings, nil
}

// Space warns if chute's stream or the account's store is over 80% full.
func (c *Client) Space(ctx context.Context) (warning string, err error) {
	_, _, warnings, err := c.inspect(ctx)
	return strings.Join(warnings, "; and "), err
}

// inspect reads the account and chute's stream, and warns of what is nearly full.
func (c *Client) inspect(ctx context.Context) (l *link, own *snapshot, warnings []string, err error) {
	if l, err = c.link(ctx); err != nil {
		return nil, nil, nil, err
	}
	var account jetstream.AccountInfo
	if err := l.ask(ctx, "INFO", nil, &account); err != nil {
		return nil, nil, nil, err
	}
	if own, err = c.own.read(ctx, l); err != nil {
		return nil, nil, nil, err
	}
	warnings = own.spaceWarnings()
	for _, tier := range append(slices.Collect(maps.Values(account.Tiers)), account.Tier) {
		if nearlyFull(tier.Store, tier.Limits.MaxStore) {
			warnings = append(warnings, fmt.Sprintf("the NATS account uses %s of its %s; give it more storage, or purge messages that have been read",
				humanize.IBytes(tier.Store), humanize.IBytes(uint64(tier.Limits.MaxStore))))
		}
	}
	return l, own, warnings, nil
}

func nearlyFull(used uint64, limit int64) bool {
	return limit > 0 && float64(used) > 0.8*float64(limit)
}

func (s *snapshot) spaceWarnings() []string {
	var use string
	switch {
	case nearlyFull(s.State.Bytes, s.Config.MaxBytes):
		use = humanize.IBytes(s.State.Bytes) + " of its " + humanize.IBytes(uint64(s.Config.MaxBytes))
	case nearlyFull(s.State.Msgs, s.Config.MaxMsgs):
		use = fmt.Sprintf("%d of its %d messages", s.State.Msgs, s.Config.MaxMsgs)
	default:
		return nil
	}
	return []string{fmt.Sprintf("the stream %s holds %s; %s", s.stream.name, use, s.makeRoom())}
}

// dropWarnings lists the limits under which the stream deletes messages, read or not.
func (s *snapshot) dropWarnings() (warnings []string) {
	warn := func(when, remedy string) {
		warnings = append(warnings, fmt.Sprintf("the stream %s drops messages %s, even unread ones; %s", s.stream.name, when, remedy))
	}
	config := &s.Config
	if config.MaxAge > 0 {
		warn("after "+config.MaxAge.String(), "remove its max_age, unless consumers are sure to keep up")
	}
	if config.Discard == jetstream.DiscardOld && (config.MaxBytes > 0 || config.MaxMsgs > 0) {
		warn("when it is full", "set its discard policy to new")
	}
	if config.MaxMsgsPerSubject > 0 && !config.DiscardNewPerSubject {
		warn(fmt.Sprintf("when a queue has over %d", config.MaxMsgsPerSubject), "remove its max_msgs_per_subject, or set discard_new_per_subject")
	}
	return warnings
}
