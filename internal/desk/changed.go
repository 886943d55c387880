package desk

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/project"
)

// ChangedFiles lists the definitions that are not on disk as they were when the project was loaded.
// What can't be read counts as changed, so that a reload gets to say why.
func (d Desk) ChangedFiles() []string {
	changed := map[string]bool{}
	if text, err := os.ReadFile(filepath.Join(d.Dir, project.FileName)); err != nil || string(text) != d.Text {
		changed[project.FileName] = true
	}
	loaded := d.Catalog.Texts
	for folder, texts := range map[string]map[string]flow.Text{
		project.SchemaFolder: loaded.Schemas, project.MappingFolder: loaded.Mappings, project.SubflowFolder: loaded.Subflows,
	} {
		present, err := project.ReadFolder(d.Dir, folder)
		if err != nil {
			changed[folder+"/"] = true
			continue
		}
		for name, text := range texts {
			if present[name].Content != text.Content {
				changed[text.File] = true
			} else if text.Copybook != "" && text.WithCopybook(project.ReadIn(d.Dir)).Copybook != text.Copybook {
				changed["the copybook of "+text.File] = true
			}
			delete(present, name)
		}
		for _, added := range present {
			changed[added.File] = true
		}
	}
	return slices.Sorted(maps.Keys(changed))
}
