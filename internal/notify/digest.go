package notify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chute/chute/internal/ledger"
)

// Of each kind and state, a notification lists this many events, and its text shows this many.
const (
	listedOfAKind = 20
	shownOfAKind  = 5
)

// Notification is the body of a POST.
type Notification struct {
	Version int            `json:"version"`
	ID      string         `json:"id"` // the same if it has to be sent again
	Project string         `json:"project"`
	Text    string         `json:"text"`
	Counts  []Count        `json:"counts"`
	Events  []ledger.Event `json:"events"`
}

// Count is how many events of one kind and state there were, listed or not.
type Count struct {
	Kind  ledger.AlertKind  `json:"kind"`
	State ledger.EventState `json:"state"`
	Count int               `json:"count"`
}

// Digest gathers any number of events into one notification of bounded size.
type Digest struct {
	For     Webhook
	Project string

	counts      []Count
	events      []ledger.Event
	lines       []string
	first, last string
}

// Add takes the next event.
func (d *Digest) Add(event ledger.Event) {
	if !d.For.wants(event.Alert.Kind) {
		return
	}
	d.first, d.last = cmp.Or(d.first, event.ID), event.ID
	i := slices.IndexFunc(d.counts, func(c Count) bool { return c.Kind == event.Alert.Kind && c.State == event.State })
	if i < 0 {
		i, d.counts = len(d.counts), append(d.counts, Count{Kind: event.Alert.Kind, State: event.State})
	}
	if d.counts[i].Count++; d.counts[i].Count <= listedOfAKind {
		d.events = append(d.events, event)
	}
	if d.counts[i].Count <= shownOfAKind {
		d.lines = append(d.lines, line(event))
	}
}

// Notification returns what was gathered, if anything was.
func (d *Digest) Notification() (Notification, bool) {
	lines := slices.Concat([]string{"chute " + literal(d.Project)}, d.lines)
	for _, c := range d.counts {
		if c.Count > shownOfAKind {
			lines = append(lines, fmt.Sprintf("%s: and %d more", heading(c.Kind, c.State), c.Count-shownOfAKind))
		}
	}
	// Some chats take a single line end for a space.
	text := strings.Join(lines, "\n\n")
	return Notification{1, shortHash(d.first + d.last), d.Project, text, d.counts, d.events}, len(d.events) > 0
}

// Test is a notification without events, to show that a webhook works.
func Test(project string) Notification {
	text := "chute " + literal(project) + "\n\nThis is a test. Nothing is wrong."
	return Notification{1, shortHash(ledger.Now().String()), project, text, []Count{}, []ledger.Event{}}
}

var headings = map[ledger.AlertKind]string{
	ledger.AlertFailed:      "Failed file",
	ledger.AlertHeld:        "Held file",
	ledger.AlertLate:        "Late file",
	ledger.AlertUnread:      "Unread queue",
	ledger.AlertDatabase:    "Database outage",
	ledger.AlertNATS:        "NATS outage",
	ledger.AlertSource:      "Source outage",
	ledger.AlertDestination: "Destination outage",
	ledger.AlertStalled:     "Stalled work",
	ledger.AlertSpace:       "Low space",
	ledger.AlertReceipts:    "Unpublished receipts",
	ledger.AlertWebhook:     "Failing webhook",
}

func heading(kind ledger.AlertKind, state ledger.EventState) string {
	if state == ledger.Resolved {
		return headings[kind] + ", resolved"
	}
	return headings[kind]
}

func line(event ledger.Event) string {
	a, subject := event.Alert, event.Alert.Subject
	if a.Kind.OfRun() {
		subject = fmt.Sprintf("%s (flow %s, run %s)", a.File, a.Flow, a.Subject)
	}
	return fmt.Sprintf("%s: %s: %s", heading(a.Kind, event.State), literal(subject), literal(a.Message))
}

// inert replaces what a chat acts on even in a span of code: the span's own
// end, Slack's <...> and entities, HTML, mentions, and addresses, which a word joiner keeps from being linked.
var inert = strings.NewReplacer("`", "'", "<", "‹", ">", "›", "&", "＆", "@", "＠", "://", ":\u2060//", "www.", "www\u2060.", "\n", " ", "\r", " ")

// literal makes a text, in which a partner may have had a hand, stay text in Markdown and its relatives.
func literal(text string) string {
	return "`" + cmp.Or(strings.TrimSpace(inert.Replace(text)), "-") + "`"
}
