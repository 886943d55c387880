package ledger

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/record"
)

// The search index says, for each full block of runs, which of them have each term: a state,
// flow, partner or queue, or a piece of a file's name. A block is indexed once,
// when the runs after it begin to be prepared, so a new run costs no row of its own. The index
// may name a run that no longer matches, but never lacks one that does.

const everyRun = "every run"

// The bytes in a piece of a name. Long pieces tell 000123 from 123000, which short ones hardly do.
const shortPiece, longPiece = 3, 5

// pieceTerm is shorter than any other term. Long pieces are so many that they share 4,096 terms.
func pieceTerm(piece string) string {
	if len(piece) == shortPiece {
		return piece
	}
	var hash uint32
	for i := range len(piece) {
		hash = (hash + uint32(piece[i])) * 2654435761
	}
	return string([]byte{byte(hash >> 24), byte(hash>>20) & 15})
}

func stateTerm(state State) string  { return "state " + string(state) }
func flowTerm(name string) string   { return "flow " + name }
func partnerTerm(key string) string { return "partner " + key }
func queueTerm(name string) string  { return "queue " + name }

// naming is the columns that a run's file is found by.
type naming struct {
	Seq      int64    `db:"seq"`
	Folder   string   `db:"folder"`
	File     string   `db:"file"`
	Original Original `db:"original"`
}

func (n naming) text() string {
	text := n.File
	if n.Folder != "" {
		text = n.Folder + "/" + text
	}
	if n.Original.File != "" {
		text += "\n" + n.Original.File
	}
	return foldName(text)
}

// foldName masks, so that searching can't reveal a card number digit by digit.
func foldName(text string) string { return strings.ToLower(record.MaskCards(text)) }

// indexWork is what a transaction has changed beyond the states of runs.
type indexWork struct{ placed, renamed []int64 }

// notePlacing keeps the partners that no delivery will name, as of a failed, held or duplicate file.
func (s *script) notePlacing(run Run, shares []Share, partnerKeys []string) {
	s.toIndex.placed = append(s.toIndex.placed, run.Seq)
	if run.Outcome == Done && len(shares) > 0 {
		return
	}
	keys := append([]string{flow.StoredKey(run.Partner)}, partnerKeys...)
	for _, share := range shares {
		keys = append(keys, share.PartnerKey)
	}
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		if key != "" && key != Everyone {
			s.exec("INSERT INTO chute_run_partners (run, partner_key) VALUES (?, ?) ON CONFLICT DO NOTHING", run.Seq, key)
		}
	}
}

// noteRenaming is for a run that is given another file.
func (s *script) noteRenaming(seq int64) { s.toIndex.renamed = append(s.toIndex.renamed, seq) }

const lastIndexed = "SELECT coalesce(max(block), -1) FROM chute_blocks"

// index brings the index up to date with what the transaction did.
func (s *script) index() {
	var last int64
	if len(s.saved)+len(s.toIndex.renamed) == 0 || !s.get(&last, lastIndexed) {
		return
	}
	edits, newest := indexEdits{}, int64(0)
	for _, c := range s.saved {
		if newest = max(newest, blockOf(c.Seq)); blockOf(c.Seq) <= last && c.State != c.was {
			edits.put(stateTerm(c.was), c.Seq, false)
			edits.put(stateTerm(c.State), c.Seq, true)
		}
	}
	for block, seqs := range byBlock(s.toIndex.placed) {
		if block <= last {
			s.eachParty(slices.Min(seqs), slices.Max(seqs), func(term string, seq int64) { edits.put(term, seq, true) })
		}
	}
	s.edit(edits)
	for block := range byBlock(s.toIndex.renamed) {
		if block <= last {
			s.indexBlock(block)
		}
	}
	for next := int64(0); last+1 < newest; last = blockOf(next) {
		if !s.get(&next, "SELECT seq FROM chute_runs WHERE seq >= ? ORDER BY seq LIMIT 1", (last+1)*blockRuns) || blockOf(next) >= newest {
			break
		}
		s.indexBlock(blockOf(next))
	}
}

func byBlock(seqs []int64) map[int64][]int64 {
	blocks := map[int64][]int64{}
	for _, seq := range seqs {
		blocks[blockOf(seq)] = append(blocks[blockOf(seq)], seq)
	}
	return blocks
}

// eachParty gives the partners and queues of a range of runs.
func (s *script) eachParty(from, to int64, add func(term string, seq int64)) {
	var parties []struct {
		Run            int64
		Partner, Queue string
	}
	s.list(&parties, `SELECT run, partner_key AS partner, queue || destination AS queue FROM chute_deliveries WHERE run BETWEEN ? AND ?
		UNION ALL SELECT run, partner_key, '' FROM chute_run_partners WHERE run BETWEEN ? AND ?`, from, to, from, to)
	for _, party := range parties {
		if add(partnerTerm(party.Partner), party.Run); party.Queue != "" {
			add(queueTerm(party.Queue), party.Run)
		}
	}
}

// indexBlock indexes a block afresh.
func (s *script) indexBlock(block int64) {
	var runs []struct {
		naming
		State         State
		Flow, Partner string
		Started       int64
	}
	from, to := block*blockRuns, (block+1)*blockRuns-1
	s.list(&runs, `SELECT seq, folder, file, original, state, flow, lower(trim(partner)) AS partner, coalesce(started, 0) AS started
		FROM chute_runs WHERE seq BETWEEN ? AND ? AND state <> 'pruned'`, from, to)
	postings := map[string]*posting{}
	add := func(term string, seq int64) {
		p := postings[term]
		if p == nil {
			p = new(posting)
			postings[term] = p
		}
		*p = p.with(seq)
	}
	var earliest, latest int64
	for _, run := range runs {
		earliest, latest = min(cmp.Or(earliest, run.Started), run.Started), max(latest, run.Started)
		add(everyRun, run.Seq)
		add(stateTerm(run.State), run.Seq)
		add(flowTerm(run.Flow), run.Seq)
		if run.Partner != "" {
			add(partnerTerm(run.Partner), run.Seq)
		}
		for name := run.text(); len(name) >= shortPiece; name = name[1:] {
			if add(pieceTerm(name[:shortPiece]), run.Seq); len(name) >= longPiece {
				add(pieceTerm(name[:longPiece]), run.Seq)
			}
		}
	}
	s.eachParty(from, to, add)
	spread := map[int64]map[string]posting{}
	for term, p := range postings {
		at := bucketOf(term)
		if spread[at] == nil {
			spread[at] = map[string]posting{}
		}
		spread[at][term] = *p
	}
	s.dropBlock(block)
	s.exec("INSERT INTO chute_blocks (block, earliest, latest) VALUES (?, ?, ?)", block, earliest, latest)
	for _, at := range slices.Sorted(maps.Keys(spread)) {
		s.store(row{at, block}, spread[at])
	}
}

func (s *script) dropBlock(block int64) {
	if s.exec("DELETE FROM chute_blocks WHERE block = ?", block) > 0 {
		s.exec("DELETE FROM chute_terms WHERE block = ?", block)
	}
}

// row names a row of chute_terms.
type row struct{ bucket, block int64 }

func (s *script) store(at row, postings map[string]posting) {
	s.exec(`INSERT INTO chute_terms (bucket, block, postings) VALUES (?, ?, ?)
		ON CONFLICT (bucket, block) DO UPDATE SET postings = excluded.postings`, at.bucket, at.block, []byte(newBucket(postings)))
}

// indexEdits say, for each row, which runs now have a term and which no longer do.
type indexEdits map[row]map[string]map[int64]bool

func (e indexEdits) put(term string, seq int64, present bool) {
	at := row{bucketOf(term), blockOf(seq)}
	if e[at] == nil {
		e[at] = map[string]map[int64]bool{}
	}
	if e[at][term] == nil {
		e[at][term] = map[int64]bool{}
	}
	e[at][term][seq] = present
}

func (s *script) edit(edits indexEdits) {
	for at, terms := range edits {
		var stored []byte
		s.get(&stored, "SELECT postings FROM chute_terms WHERE bucket = ? AND block = ?", at.bucket, at.block)
		postings := map[string]posting{}
		for term, p := range bucket(stored).all {
			postings[string(term)] = p
		}
		for term, runs := range terms {
			set := postings[term].set()
			for seq, present := range runs {
				set.put(seq, present)
			}
			postings[term] = set.posting()
		}
		s.store(at, postings)
	}
}
