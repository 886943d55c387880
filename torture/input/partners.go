package input

import (
	"fmt"
	"strings"
)

// The places that are not queues, and the subjects of the two streams.
const (
	Table      = "table"
	Folder     = "folder"
	Replicated = "pay"  // the first token of the queues in the stream with three replicas
	Solo       = "solo" // and of those in a stream with one, which can lose its tail
)

// Batch is the most records in a message of a batched route.
const Batch = 25

// Flows all read the same layout, and share every destination.
var Flows = []string{"north", "south", "east", "west"}

// Partner gets each of its records sent along all its routes.
type Partner struct {
	Name   string
	Routes []Route
}

// Route leads to a queue, the table or the folder.
type Route struct {
	Place      string
	PerMessage int // records; 0 if the place is not a queue
}

// Partners are the same in every run.
var Partners = makePartners()

func makePartners() (partners []*Partner) {
	for i := range 36 {
		name := fmt.Sprintf("P%02d", i)
		own, solo, shared := Replicated+"."+name, Solo+"."+name, Replicated+".shared"
		routes := [][]Route{
			{{own, 1}},
			{{own, Batch}},
			{{solo, 1}},
			{{Table, 0}},
			{{shared, 1}},
			{{Folder, 0}},
			{{shared, Batch}},
			{{solo, Batch}},
			{{own, 1}},
			{{own, Batch}, {Table, 0}, {Folder, 0}},
			{{own, Batch}},
			{{own, Batch}, {Folder, 0}},
		}
		partners = append(partners, &Partner{name, routes[i%len(routes)]})
	}
	return partners
}

// Messages is how many the route makes of so many records.
func (r Route) Messages(records int) int { return (records + r.PerMessage - 1) / r.PerMessage }

// IsSolo reports whether a place is a queue of the stream with one replica.
func IsSolo(place string) bool { return strings.HasPrefix(place, Solo+".") }
