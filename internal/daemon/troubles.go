package daemon

import (
	"maps"
	"slices"
	"strings"

	"github.com/chute/chute/internal/ledger"
)

// troubles lists what is wrong just now. One without a message is not known to be over.
func (d *Daemon) troubles() (alerts []ledger.Alert) {
	natsDown := d.broker.Outage()
	if natsDown != nil {
		alerts = append(alerts, ledger.Alert{Kind: ledger.AlertNATS, Subject: d.stores.NATS.String(), Message: natsDown.Error()})
	}
	for _, pause := range slices.Concat(d.outages.list(), d.watch.chores.list()) {
		alert := d.alertOf(pause)
		if !pause.ofDatabase() && (natsDown == nil || alert.Kind != ledger.AlertReceipts && pause.doing != lookingForUnread) {
			alerts = append(alerts, alert)
		}
	}
	d.watch.mu.Lock()
	defer d.watch.mu.Unlock()
	for source, health := range d.watch.triggers {
		if health.Problem != "" || health.Listed.IsZero() {
			alerts = append(alerts, ledger.Alert{Kind: ledger.AlertSource, Subject: source.Flow + ": " + source.Trigger, Flow: source.Flow, Message: health.Problem})
		}
	}
	return slices.Concat(alerts, d.watch.space, slices.Collect(maps.Values(d.watch.webhooks)))
}

// alertOf gives all queues one alert, as what stops one mostly stops thousands.
func (d *Daemon) alertOf(p pause) ledger.Alert {
	alert := ledger.Alert{Kind: ledger.AlertStalled, Subject: p.doing, Message: p.err.Error(), Since: ledger.Time{Time: p.since}}
	if name, ok := strings.CutPrefix(p.doing, delivering(ledger.Lane{})); ok {
		alert.Kind, alert.Subject = ledger.AlertDestination, name
	} else if flow, ok := strings.CutPrefix(p.doing, publishingReceipts); ok {
		alert.Kind, alert.Subject, alert.Flow = ledger.AlertReceipts, flow, flow
	} else if strings.HasPrefix(p.doing, "delivering to ") {
		alert.Kind, alert.Subject, alert.Message = ledger.AlertNATS, d.stores.NATS.String(), p.doing+": "+alert.Message
	}
	return alert
}

const readingLedger = "reading the ledger"

// ofDatabase reports whether nothing but the project's database can cause the pause.
func (p pause) ofDatabase() bool {
	return slices.Contains([]string{"opening the database", "joining the other daemons", "renewing the leases", readingLedger}, p.doing)
}
