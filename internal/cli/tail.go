package cli

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/dynamic/queue"
	"github.com/chute/chute/internal/daemon"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/record"
	"github.com/chute/chute/sqldb"
)

func (a *app) tailCommand() *cobra.Command {
	var options queue.TailOptions
	command := a.reporting(&cobra.Command{
		Use:   "tail [QUEUE]",
		Short: "Print a queue's messages without consuming them",
		Long: `Print messages, oldest first, without consuming them. QUEUE can have the
wildcards * and >; without it, all of chute's stream is printed.

On a terminal each message has a heading, and card numbers are masked. Into a
pipe or a file go the bodies alone, exactly, each ending in a line end.
--json gives them exactly too, with their headers.`,
		Example: "  chute tail cards.ACME\n  chute tail 'cards.*' --last 10 --follow\n  chute tail --json",
		Args:    cobra.MaximumNArgs(1),
		RunE: a.withProject(project.LoadStores, func(ctx context.Context, p *project.Project, args []string) error {
			subject := append(args, "")[0]
			shown, err := a.tail(ctx, p.Stores, subject, options)
			if err == nil && !shown && !a.json && !options.Follow {
				a.explainSilence(subject)
			}
			if ctx.Err() == nil {
				return err
			}
			return nil // Ctrl-C is how it is ended
		}),
	})
	command.Flags().BoolVarP(&options.Follow, "follow", "f", false, "then wait for more")
	command.Flags().IntVarP(&options.Last, "last", "n", 0, "begin with only this many of the newest (default: all)")
	return command
}

func (a *app) tail(ctx context.Context, stores project.Stores, subject string, options queue.TailOptions) (shown bool, _ error) {
	for {
		broker, err := daemon.Visit(ctx, stores, a.warnings())
		if err != nil {
			return shown, err
		}
		// Following a store that no daemon has would keep one from starting.
		now := options
		now.Follow = options.Follow && !broker.Borrowed()
		err = broker.Tail(ctx, subject, now, func(message queue.Message) error {
			options.After, options.Last, shown = message.Sequence, 0, true
			if err := a.printMessage(message); err != nil || !options.Follow {
				return err
			}
			return a.out.Flush()
		})
		if broker.Close(); err != nil || now.Follow == options.Follow {
			return shown, err
		}
		if err := daemon.Await(ctx, stores); err != nil {
			return shown, err
		}
	}
}

// explainSilence is for a misspelt queue, which NATS takes for an empty one.
func (a *app) explainSilence(subject string) {
	used := a.peek(func(ctx context.Context, db *sqldb.DB) []string {
		queues, _ := ledger.Peek(db).Queues(ctx) // without them there is only no hint
		return queues
	})
	if len(used) == 0 || subject == "" || slices.Contains(used, subject) {
		fmt.Fprintln(a.errOut, "No messages.")
		return
	}
	fmt.Fprintln(a.errOut, record.Safe("No messages in "+subject+"; "+definition.Hint(subject, used)))
}

func (a *app) printMessage(message queue.Message) error {
	switch {
	case a.json:
		view := struct {
			Queue    string            `json:"queue"`
			Sequence uint64            `json:"sequence"`
			Time     time.Time         `json:"time"`
			Headers  map[string]string `json:"headers"`
			Text     *string           `json:"data,omitempty"`
			Bytes    []byte            `json:"data_base64,omitempty"`
		}{Queue: message.Queue, Sequence: message.Sequence, Time: message.Time, Headers: message.Headers, Bytes: message.Data}
		if utf8.Valid(message.Data) {
			view.Text, view.Bytes = new(string(message.Data)), nil
		}
		return a.out.object(view)
	case a.out.terminal:
		h := message.Headers
		a.out.line("%s #%d  %s of %s  %s", message.Queue, message.Sequence, h[queue.HeaderID], h[queue.HeaderCount], h[queue.HeaderFile])
		a.out.indented(2, string(message.Data))
		return nil
	}
	_, err := a.out.Write(message.Data)
	if !bytes.HasSuffix(message.Data, []byte("\n")) {
		return a.out.WriteByte('\n')
	}
	return err
}
