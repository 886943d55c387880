package ledger

import (
	"context"
	"database/sql/driver"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/lib/pq"

	"github.com/chute/chute/sqldb"
)

// LeaseTime is how long a daemon may be silent before others take its work.
const LeaseTime = 15 * time.Second

// Member is a daemon that shares a PostgreSQL database.
type Member struct {
	ID string `json:"id"`
	Profile
	Expires time.Time `json:"expires"` // by the database's clock
	Leases  []string  `json:"leases"`

	revision int64 // of its profile
}

// Profile is what a daemon says of itself.
type Profile struct {
	Host    string    `json:"host"`
	DataDir string    `json:"data_dir"`
	PID     int       `json:"pid"`
	Version string    `json:"version"`
	Started time.Time `json:"started"`
	Stream  string    `json:"stream"`
	// Alone says why it can't share the project, or is empty.
	Alone string `json:"alone,omitempty"`

	// What its definitions let it do.
	Definitions  map[string]string `json:"definitions"` // each flow's pin hash
	Duties       []Duty            `json:"duties"`
	Destinations []string          `json:"destinations"`
}

// IsHere reports whether the daemon is on this host, and has this data folder.
func (p Profile) IsHere(dataDir string) bool {
	host, _ := os.Hostname() // it only tells daemons apart
	return p.Host == host && p.DataDir == dataDir
}

// Duty is standing work that one daemon at a time does, under a lease of this name.
type Duty struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	// Near is the duty whose daemon it would rather be with, and Rank its place among those that would.
	Near string `json:"near,omitempty"`
	Rank int    `json:"rank,omitempty"`
}

// Value implements driver.Valuer.
func (p Profile) Value() (driver.Value, error) { return storeJSON(p, false) }

type memberRow struct {
	ID      string         `db:"id"`
	Profile string         `db:"profile"`
	Version int64          `db:"version"`
	Expires time.Time      `db:"expires"`
	Leases  pq.StringArray `db:"leases"`
}

// Members lists the daemons that have not expired, oldest first. With SQLite it lists none.
func (l *Ledger) Members(ctx context.Context) ([]Member, error) {
	if l.db.Address.Dialect == sqldb.SQLite {
		return nil, nil
	}
	return readMembers(ctx, l.db.Queries)
}

func readMembers(ctx context.Context, from sqldb.Queries) ([]Member, error) {
	var rows []memberRow
	err := from.Select(ctx, &rows, `SELECT id, profile, version, expires, ARRAY(SELECT name FROM chute_leases WHERE holder = id ORDER BY name) AS leases
		FROM chute_daemons WHERE expires > clock_timestamp() ORDER BY id`)
	members := make([]Member, len(rows))
	for i, row := range rows {
		if members[i] = (Member{ID: row.ID, Expires: row.Expires, Leases: row.Leases, revision: row.Version}); err == nil {
			err = scanJSON(&members[i].Profile, row.Profile)
		}
	}
	return members, err
}

const (
	renewed      = "clock_timestamp() + make_interval(secs => ?)"
	evictExpired = "DELETE FROM chute_daemons WHERE expires <= clock_timestamp()"
	evictOne     = "DELETE FROM chute_daemons WHERE id = ?"
)

// Join makes a daemon a member, in the place of those that it succeeds, unless admit objects to another.
func (l *Ledger) Join(ctx context.Context, id string, profile Profile, succeeds func(Member) bool, admit func(Member) error) error {
	if err := l.db.Unblock(ctx); err != nil {
		return err
	}
	return l.write(ctx, func(s *script) {
		var others []Member
		if s.exec(evictExpired); s.err == nil {
			others, s.err = readMembers(ctx, s.tx)
		}
		for _, other := range others {
			if other.ID == id || succeeds(other) {
				s.exec(evictOne, other.ID)
			} else if s.err == nil {
				s.err = admit(other)
			}
		}
		s.exec(evictExpired) // any that expired while the others were read
		s.exec("INSERT INTO chute_daemons (id, profile, expires) VALUES (?, ?, "+renewed+")", id, profile, LeaseTime.Seconds())
	})
}

// Describe replaces a member's profile.
func (l *Ledger) Describe(ctx context.Context, id string, profile Profile) error {
	_, err := l.db.Exec(ctx, "UPDATE chute_daemons SET profile = ?, version = version + 1 WHERE id = ?", profile, id)
	return err
}

// Roll is the members in brief.
type Roll struct {
	Format  int64  `db:"format"`  // of the ledger
	Members string `db:"members"` // each one's id and revision
	Expired bool   `db:"expired"` // some are to be evicted
}

// Lists reports whether the roll has just these members, with these profiles.
func (r Roll) Lists(members []Member) bool {
	brief := make([]string, len(members))
	for i, member := range members {
		brief[i] = fmt.Sprint(member.ID, ".", member.revision)
	}
	return r.Members == strings.Join(brief, " ")
}

// Beat renews all of a member's leases, or fails with ErrFenced. It does not wait its turn with the writes.
func (l *Ledger) Beat(ctx context.Context, id string) (roll Roll, err error) {
	ok, err := found(l.db.Get(ctx, &roll, "UPDATE chute_daemons SET expires = "+renewed+` WHERE id = ? RETURNING
		(SELECT max(version_id) FROM chute_ledger_version) AS format, (SELECT string_agg(d.id || '.' || d.version, ' ' ORDER BY d.id)
			FROM chute_daemons d WHERE d.expires > clock_timestamp() OR d.id = chute_daemons.id) AS members,
		EXISTS (SELECT 1 FROM chute_daemons d WHERE d.expires <= clock_timestamp() AND d.id <> chute_daemons.id) AS expired`, LeaseTime.Seconds(), id))
	if !ok && err == nil {
		err = ErrFenced
	}
	return roll, err
}

// Evict ends the membership and the leases of the daemons that have expired.
func (l *Ledger) Evict(ctx context.Context) error {
	if err := l.db.Unblock(ctx); err != nil {
		return err
	}
	return l.write(ctx, func(s *script) { s.exec(evictExpired) })
}

// Leave ends a membership and its leases.
func (l *Ledger) Leave(ctx context.Context, id string) error {
	return l.write(ctx, func(s *script) { s.exec(evictOne, id) })
}
