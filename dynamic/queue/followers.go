package queue

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
)

// follower is a consumer of a stream, or another stream that copies from it.
type follower struct {
	name     string
	label    string   // its name with its kind
	filters  []string // none is every subject
	through  uint64   // it needs nothing up to this sequence
	confirms bool     // it lasts and acknowledges, so what it has passed counts as read
	own      bool     // it is one of chute's, which consume nothing

	given    uint64 // the last sequence that it was sent
	caughtUp bool

	// It began here, and never saw what came before.
	firstSequence uint64
	firstTime     time.Time
}

func (r follower) covers(subject string) bool {
	return len(r.filters) == 0 || overlapsAny(subject, r.filters)
}

func filtersOf(filters ...string) []string {
	return slices.DeleteFunc(filters, func(filter string) bool { return filter == "" })
}

func consumerAsFollower(info *server.ConsumerInfo) follower {
	config := info.Config
	r := follower{
		name: info.Name, label: "consumer " + info.Name, filters: filtersOf(append(config.FilterSubjects, config.FilterSubject)...), through: info.AckFloor.Stream,
		confirms: config.AckPolicy != server.AckNone && (config.Durable != "" || config.InactiveThreshold == 0), firstSequence: config.OptStartSeq,
		own: strings.HasPrefix(config.Description, "chute is "), given: info.Delivered.Stream, caughtUp: info.NumPending == 0,
	}
	switch {
	case config.OptStartTime != nil:
		r.firstTime = *config.OptStartTime
	case config.DeliverPolicy != server.DeliverAll && config.DeliverPolicy != server.DeliverByStartSequence:
		r.firstTime = info.Created
	}
	// The floor also passes a message that was given up on. The server does not say which, nor, with one try, whether.
	if config.MaxDeliver == 1 || config.MaxDeliver > 1 && info.NumRedelivered > 0 {
		r.label, r.through = r.label+", whose max_deliver may have dropped a message", 0
	}
	return r
}

// copiers gives a stream as a follower of another, once for each way in which it copies from that.
func copiers(info *server.StreamInfo, origin string) (followers []follower) {
	add := func(source *server.StreamSource, through uint64) {
		r := follower{
			name: info.Config.Name, label: "stream " + info.Config.Name, filters: filtersOf(source.FilterSubject),
			through: through, confirms: true, caughtUp: true, firstSequence: source.OptStartSeq,
		}
		for _, transform := range source.SubjectTransforms {
			r.filters = append(r.filters, transform.Source)
		}
		if slices.Contains(r.filters, "") {
			r.filters = nil
		}
		if source.OptStartTime != nil {
			r.firstTime = *source.OptStartTime
		}
		if source.Name == origin && source.External == nil {
			followers = append(followers, r)
		}
	}
	if mirror := info.Config.Mirror; mirror != nil {
		add(mirror, info.State.LastSeq)
	}
	for _, source := range info.Config.Sources {
		var stored []uint64
		for _, state := range info.Sources {
			if state.Name == source.Name && state.External == nil && state.FilterSubject == source.FilterSubject {
				stored = append(stored, state.Seq)
			}
		}
		if len(stored) == 0 {
			stored = []uint64{0}
		}
		add(source, slices.Min(stored))
	}
	return followers
}

// followersOf lists a stream's followers. It fails rather than leave one out.
func (l *link) followersOf(ctx context.Context, stream string) (followers []follower, err error) {
	var streams []string
	for _, api := range []string{"CONSUMER.LIST." + stream, "STREAM.NAMES"} {
		for offset, total := 0, 1; offset < total; {
			var page struct {
				Total            int
				Consumers        []*server.ConsumerInfo
				Streams, Missing []string
			}
			if err := l.ask(ctx, api, map[string]int{"offset": offset}, &page); err != nil {
				return nil, err
			}
			for _, info := range page.Consumers {
				followers = append(followers, consumerAsFollower(info))
			}
			listed := len(page.Consumers) + len(page.Streams)
			if offset, total, streams = offset+listed, page.Total, append(streams, page.Streams...); len(page.Missing) > 0 || listed == 0 && offset < total {
				return nil, fmt.Errorf("NATS can't list all consumers of the stream %s just now; look at its servers", stream)
			}
		}
	}
	// The server does not list the consumers that other streams copy by.
	for _, name := range streams {
		var info server.StreamInfo
		if err := l.ask(ctx, "STREAM.INFO."+name, nil, &info); err != nil && !hasCode(err, jetstream.JSErrCodeStreamNotFound) {
			return nil, err
		}
		followers = append(followers, copiers(&info, stream)...)
	}
	return followers, nil
}
