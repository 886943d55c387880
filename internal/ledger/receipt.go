package ledger

import (
	"encoding/json"
	"strconv"

	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/record"
)

// Receipt is a run as it was when it finished. docs/receipts.md describes it.
type Receipt struct {
	Version  int      `json:"version"` // of this format
	ID       string   `json:"id"`
	Number   int64    `json:"receipt"` // how many times the run has finished
	Flow     string   `json:"flow"`
	State    State    `json:"state"`
	Partner  string   `json:"partner"`
	Folder   string   `json:"folder"`
	File     string   `json:"file"`
	Size     int64    `json:"size"`
	Modified Time     `json:"modified"`
	SHA256   string   `json:"sha256"`
	Location string   `json:"location"`
	Zip      string   `json:"zip,omitempty"`
	Member   string   `json:"member,omitempty"`
	Original Original `json:"original,omitzero"`
	Replay   Replay   `json:"replay,omitzero"`
	Started  Time     `json:"started"`
	Finished Time     `json:"finished"`
	Records  int64    `json:"records"`
	Rejected int64    `json:"rejected"`
	Faults   int64    `json:"error_count"`
	Error    string   `json:"error"`
	Revision int64    `json:"revision"` // the run's Version

	Omitted    int           `json:"deliveries_omitted"` // from the end, for lack of room
	Deliveries []ReceiptLine `json:"deliveries"`
}

// ReceiptLine is one delivery in a receipt.
type ReceiptLine struct {
	Run         int64  `db:"run" json:"-"`
	ID          string `db:"-" json:"id"`
	Number      int64  `db:"number" json:"number"`
	State       State  `db:"state" json:"state"`
	Partner     string `db:"partner" json:"partner"`
	PartnerKey  string `db:"partner_key" json:"partner_key"`
	Route       string `db:"route" json:"route"` // its name
	Queue       string `db:"queue" json:"queue"`
	Destination string `db:"destination" json:"destination,omitempty"`
	FileName    string `db:"file_name" json:"file,omitempty"`
	OfErrors    bool   `db:"of_errors" json:"of_errors,omitempty"`
	Start       int64  `db:"start_record" json:"start"`
	flow.Counts
	Messages int64  `db:"messages" json:"messages"`
	Hash     string `db:"hash" json:"hash"`
	Store    string `db:"store" json:"store"`
	FirstSeq uint64 `db:"first_seq" json:"first_sequence"`
	LastSeq  uint64 `db:"last_seq" json:"last_sequence"`
	Totals   Totals `db:"totals" json:"totals,omitempty"`
}

const receiptColumns = `run, number, state, partner, partner_key, route, queue, destination, file_name, of_errors, start_record,
	read_count, filtered, rejected, written, messages, hash, store, first_seq, last_seq, totals`

func newReceipt(run Run, lines []ReceiptLine) Receipt {
	for i := range lines {
		line := &lines[i]
		route, _ := Delivery{Route: line.Route}.PinnedRoute() // a receipt without its name is better than a run that can't finish
		line.ID, line.Route = Delivery{RunID: run.ID, Number: line.Number}.ID(), route.Name
		line.Partner, line.PartnerKey, line.FileName = record.MaskCards(line.Partner), record.MaskCards(line.PartnerKey), record.MaskCards(line.FileName)
	}
	run.Original.File, run.Original.Refusal.Problem = record.MaskCards(run.Original.File), record.MaskCards(run.Original.Refusal.Problem)
	return Receipt{
		Version: 1, ID: run.ID, Number: run.Finishes, Flow: run.Flow, State: run.State, Partner: record.MaskCards(run.Partner),
		Folder: record.MaskCards(run.Folder), File: record.MaskCards(run.File), Size: run.Size, Modified: run.Modified, SHA256: run.SHA256,
		Location: run.Location, Zip: run.Zip, Replay: run.Replay, Started: run.Started, Finished: run.Finished, Records: run.Records,
		Rejected: run.Rejected, Faults: run.Faults, Error: record.MaskCards(run.Error), Revision: run.Version,
		Member: record.MaskCards(run.Member), Original: run.Original, Deliveries: append([]ReceiptLine{}, lines...),
	}
}

// MessageID is the receipt's Chute-Id.
func (r Receipt) MessageID() string { return r.ID + ".r" + strconv.FormatInt(r.Number, 10) + ".1" }

// ShortenReceipt leaves out deliveries, and then the end of the error, until a
// receipt has at most limit bytes or nothing more can go.
func ShortenReceipt(body []byte, limit int) ([]byte, error) {
	var r Receipt
	err := json.Unmarshal(body, &r)
	for err == nil && len(body) > limit && len(r.Deliveries)+len(r.Error) > 0 {
		if all := len(r.Deliveries); all > 0 {
			kept := min(all*max(limit, 0)/len(body), all-1)
			r.Deliveries, r.Omitted = r.Deliveries[:kept], r.Omitted+all-kept
		} else {
			characters := []rune(r.Error)
			r.Error = string(characters[:len(characters)/2])
		}
		body, err = json.Marshal(r)
	}
	return body, err
}
