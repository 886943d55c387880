package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/chute/chute/wait"
)

const codeSizeRequired jetstream.ErrorCode = 10113

// ReceiptSubject is where a flow's receipts go.
func ReceiptSubject(flow string) string { return "chute.runs." + flow }

// ReceiptStream names the stream that chute makes for receipts.
func (s Settings) ReceiptStream() string { return s.Stream + "_RUNS" }

// findHome returns the stream that has the journal's subject. chute claims
// each flow's by name, as a wildcard would take those of other projects.
func (j *Journal) findHome(ctx context.Context) (*snapshot, error) {
	c, l := j.client, j.link
	for try := range 4 {
		homes, err := c.streamsWith(ctx, l, j.subject)
		if err != nil {
			return nil, err
		}
		if len(homes) > 0 && (try > 0 || !j.lacksReplicas(homes[0])) {
			return homes[0], refusalOfJournal(homes[0], j.subject)
		}
		err = j.setUp(ctx)
		if objection, ok := errors.AsType[*jetstream.APIError](err); ok {
			if hasCode(err, jetstream.JSErrCodeStreamNameInUse, jetstream.JSErrCodeStreamNotFound, codeSubjectsTaken) || len(homes) > 0 {
				continue
			}
			err = fmt.Errorf("NATS did not set up the stream %s for receipts: %s; make room for it, or set `receipts: false`",
				c.settings.ReceiptStream(), objection.Description)
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, errUnsettled
}

// replicas is as many as chute's own stream has, or will have.
func (j *Journal) replicas() int {
	wanted := max(j.client.settings.Replicas, 1)
	if own := j.client.own.latest.Load(); own != nil {
		wanted = max(wanted, own.Config.Replicas)
	}
	return wanted
}

func (j *Journal) lacksReplicas(home *snapshot) bool {
	return home.stream.name == j.client.settings.ReceiptStream() && home.Config.Replicas < j.replicas()
}

// setUp creates the stream for receipts, or gives it the journal's subject and enough replicas.
func (j *Journal) setUp(ctx context.Context) error {
	c, l, name := j.client, j.link, j.client.settings.ReceiptStream()
	if _, err := c.own.read(ctx, l); err != nil {
		return err
	}
	now, err := c.stream(name).read(ctx, l)
	if err != nil {
		return err
	}
	// A cluster may apply an edit and never answer. The next try reads what is there.
	bounded, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	if now.exists() {
		config := now.editableConfig()
		if config["num_replicas"] = max(now.Config.Replicas, j.replicas()); !now.subjects.covers(j.subject) {
			config["subjects"] = append(slices.Clone(now.Config.Subjects), j.subject)
		}
		return l.ask(bounded, "STREAM.UPDATE."+name, config, &struct{}{})
	}
	config := jetstream.StreamConfig{
		Name:               name,
		Description:        "The receipts of chute's runs",
		Subjects:           []string{j.subject},
		Storage:            jetstream.FileStorage,
		Discard:            jetstream.DiscardNew,
		Replicas:           j.replicas(),
		AllowAtomicPublish: true,
	}
	if err = l.ask(bounded, "STREAM.CREATE."+name, config, &struct{}{}); hasCode(err, codeSizeRequired) {
		config.MaxBytes = max(c.maxBytes()/10, 1<<20)
		err = l.ask(bounded, "STREAM.CREATE."+name, config, &struct{}{})
	}
	return err
}

// refusalOfJournal is refusalOf for receipts, which need no fast ingest.
func refusalOfJournal(home *snapshot, subject string) error {
	fit := snapshot{StreamInfo: home.StreamInfo, stream: home.stream}
	fit.Config.AllowBatchPublish = true
	return fit.refusalOf(subject)
}

// unlessDenied ends a call as soon as the server says that chute's user may
// not make it. The call itself would never be answered.
func (j *Journal) unlessDenied(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	before, stream := j.link.denial.Load(), j.client.settings.ReceiptStream()
	go func() {
		for wait.For(ctx, 20*time.Millisecond) == nil {
			denial := j.link.denial.Load()
			if denial == before || denial == nil {
				continue
			}
			if text := (*denial).Error(); strings.Contains(text, j.subject) || strings.Contains(text, stream) {
				j.link.denial.CompareAndSwap(denial, before) // it explains no fault of a delivery
				cancel(refuse("NATS said: %s; give chute's user that permission, or set `receipts: false`", text))
			}
		}
	}()
	err := call(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
