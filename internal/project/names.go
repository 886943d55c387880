package project

import (
	"os"
	"path/filepath"
	"reflect"

	"github.com/chute/chute/definition"
)

// Shape is the struct that chute.yaml is read into.
var Shape = reflect.TypeFor[settings]()

// Names is what chute.yaml names.
type Names struct {
	Flows, Destinations []string
	Queues              []string // as they are written, so some are templates
}

// ReadNames reads as many as it can, whatever is wrong with the project.
func ReadNames(dir string) Names {
	var given settings
	content, _ := os.ReadFile(filepath.Join(dir, FileName))
	_, _ = definition.Read(FileName, content, &given, new(Gaps).expand)
	names := Names{Flows: given.Flows.Names(), Destinations: given.Destinations.Names()}
	for _, f := range given.Flows {
		names.Queues = append(names.Queues, f.Value.Queue)
	}
	return names
}
