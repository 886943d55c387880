package queue

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/chute/chute/dynamic"
	"github.com/chute/chute/dynamic/queue/fastingest"
)

// The headers of every message.
const (
	HeaderID      = "Chute-Id"
	HeaderCount   = "Chute-Count"
	HeaderPartner = "Chute-Partner"
	HeaderFile    = "Chute-File"
	HeaderBatch   = "Chute-Batch"
)

// HeaderReplayOf marks what is sent again on purpose.
const HeaderReplayOf = "Chute-Replay-Of"

// A batch's id is the life of the server that it went to, then random letters.
const (
	lifeLength    = 4
	batchIDLength = 16
)

var batchIDForm = regexp.MustCompile(fmt.Sprintf("^[A-Z0-9]{%d}$", batchIDLength))

// lifeOf shortens a server's id, which is new each time that it starts.
func lifeOf(serverID string) string {
	padded := strings.Repeat("0", lifeLength) + serverID
	return padded[len(padded)-lifeLength:]
}

func newBatchID(life string) string { return life + rand.Text()[:batchIDLength-lifeLength] }

// stamper writes the headers of one message after another into the same map.
type stamper struct {
	header                          nats.Header
	id, count, partner, file, batch [1]string
	delivery                        *dynamic.Delivery
	idPrefix                        string
	ids                             fastingest.Numberer
}

func newStamper() *stamper {
	s := &stamper{}
	s.header = nats.Header{
		HeaderID: s.id[:], HeaderCount: s.count[:], HeaderPartner: s.partner[:], HeaderFile: s.file[:], HeaderBatch: s.batch[:],
	}
	return s
}

// begin starts a batch that must follow the queue's message at sequence after.
func (s *stamper) begin(batchID string, after uint64) {
	s.batch[0] = batchID
	s.header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(after, 10))
}

// begun follows a batch's first message: a cluster fails the check on any later one.
func (s *stamper) begun() { s.header.Del(jetstream.ExpectedLastSubjSeqHeader) }

// stamp returns the headers of d's nth message, valid until the next call.
func (s *stamper) stamp(d *dynamic.Delivery, n int64) nats.Header {
	if s.delivery != d {
		s.delivery, s.idPrefix = d, d.ID+"."
		s.count[0], s.partner[0], s.file[0] = strconv.FormatInt(d.Count, 10), escape(d.Partner), escape(d.File)
		if delete(s.header, HeaderReplayOf); d.ReplayOf != "" {
			s.header.Set(HeaderReplayOf, d.ReplayOf)
		}
	}
	s.id[0] = s.ids.Join(s.idPrefix, uint64(n), "")
	return s.header
}

// headerBytes is the size of the longest headers that a message of d can get.
// Any message may come to begin a batch, and so to carry a sequence.
func headerBytes(d dynamic.Delivery) int {
	const (
		names = len(HeaderID + HeaderCount + HeaderPartner + HeaderFile + HeaderBatch + jetstream.ExpectedLastSubjSeqHeader)
		frame = len("NATS/1.0\r\n\r\n") + 6*len(": \r\n")
		after = len("9223372036854775807")
	)
	count := len(strconv.FormatInt(d.Count, 10))
	replay := 0
	if d.ReplayOf != "" {
		replay = len(HeaderReplayOf + ": \r\n" + d.ReplayOf)
	}
	return replay + names + frame + after + batchIDLength + len(d.ID+".") + 2*count + len(escape(d.Partner)) + len(escape(d.File))
}

// escape percent-encodes what a header would lose or be broken by: control
// characters, bytes that are not UTF-8, a space at either end, and % itself.
func escape(text string) string {
	var escaped []byte
	copied := 0
	for i, size := 0, 0; i < len(text); i += size {
		var r rune
		r, size = utf8.DecodeRuneInString(text[i:])
		atEdge := i == 0 || i+size == len(text)
		if r == '%' || unicode.IsControl(r) || r == utf8.RuneError && size == 1 || atEdge && unicode.IsSpace(r) {
			escaped = append(escaped, text[copied:i]...)
			for copied = i; copied < i+size; copied++ {
				escaped = fmt.Appendf(escaped, "%%%02X", text[copied])
			}
		}
	}
	if escaped == nil {
		return text
	}
	return string(escaped) + text[copied:]
}

// entry is a stored message, as far as its headers place it.
type entry struct {
	sequence uint64 // 0 if there is no such message
	delivery string // empty if chute did not write it
	n, count int64
	batch    string
}

func parseEntry(sequence uint64, header nats.Header) entry {
	id, batch := header.Get(HeaderID), header.Get(HeaderBatch)
	dot := strings.LastIndexByte(id, '.')
	n, _ := strconv.ParseInt(id[dot+1:], 10, 64)
	count, _ := strconv.ParseInt(header.Get(HeaderCount), 10, 64)
	if dot < 1 || n < 1 || n > count || !batchIDForm.MatchString(batch) {
		return entry{sequence: sequence}
	}
	return entry{sequence: sequence, delivery: id[:dot], n: n, count: count, batch: batch}
}

func (e entry) exists() bool  { return e.sequence != 0 }
func (e entry) foreign() bool { return e.exists() && e.delivery == "" }
