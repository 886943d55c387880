package editor

import (
	"slices"

	"github.com/chute/chute/dynamic/file"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/formats"
	"github.com/chute/chute/trigger"
)

var (
	types      = record.KindNames()
	varTypes   = slices.DeleteFunc(record.KindNames(), func(name string) bool { return name == "group" })
	byteOrders = []string{"big", "little"}
)

// choices has the keys that take only some words, by struct and key. A struct
// alone stands for its short form. A test compares them with what loading takes.
var choices = map[string][]string{
	"flow.Spec on_error":            {flow.OnErrorFail, flow.OnErrorSkip},
	"flow.Spec grown":               {flow.GrownHold, flow.GrownRest, flow.GrownAll},
	"flow.Spec order":               {flow.OrderTaken, flow.OrderStrict},
	"trigger.Settings after":        {trigger.Remove, trigger.Keep, trigger.Move},
	"trigger.Settings existing":     {trigger.Take, trigger.Ignore},
	"file.Settings if_taken":        {file.Rename, file.Hold},
	"notify.Webhook only":           alertKinds(),
	"queue.TLS":                     {"true", "false"},
	"schemas.Definition format":     formats.Names(),
	"schemas.Definition merged":     {"repeat", "first"},
	"schemas.Definition total_rows": {"skip", "read"},
	"schemas.Definition framing":    {"fixed", "lines", "rdw", "field"},
	"schemas.Definition occurs":     {"max", "actual"},
	"schemas.Definition floats":     {"ibm", "ieee"},
	"schemas.Definition native":     byteOrders,
	"schemas.Definition overpunch":  {"ibm", "ascii"},
	"schemas.Definition invalid":    {"error", "null"},
	"schemas.Descriptors endian":    byteOrders,
	"schemas.Field":                 types,
	"schemas.Field type":            types,
	"schemas.Field sign":            {"overpunch", "leading", "trailing"},
	"schemas.Field align":           {"left", "right"},
	"mapping.Var":                   varTypes,
	"mapping.Var type":              varTypes,
	"mapping.Declared":              types,
	"mapping.Declared type":         types,
	"mapping.SortKey order":         {"asc", "desc"},
	"mapping.Lookup missing":        {"error", "null"},
	"mapping.Action":                {"insert", "update", "upsert", "delete", "skip", "error"},
	"mapping.Automap":               Methods,
	"automap.Method":                Methods,
}

func alertKinds() (kinds []string) {
	for _, kind := range ledger.AlertKinds {
		kinds = append(kinds, string(kind))
	}
	return kinds
}

// Methods are those of automap.
var Methods = []string{"name", "position", "duplicate", "recommended"}

// suggestions is like choices, for keys that take other values too.
var suggestions = map[string][]string{
	"definition.Duration":               {"5s", "10m", "2h", "90d"},
	"definition.Size":                   {"64KiB", "256MiB", "2GB"},
	"flow.Window":                       {"90d", "allow"},
	"flow.Spec schema":                  flow.BuiltInSchemas(),
	"runctx.Placeholders target_schema": formats.Names(),
	"schemas.Definition encoding":       {"utf-8", "utf-16", "latin-1", "windows-1252", "cp037"},
	"schemas.Definition line_end":       {"lf", "crlf", "cr", "nl", "none"},
	"schemas.Definition decimal_mark":   {".", ","},
	"schemas.Definition per_message":    {"file"},
}
