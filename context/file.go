package runctx

import (
	"path"
	"strings"
	"time"

	"github.com/chute/chute/record"
)

// File is what is known of a file apart from its content.
type File struct {
	Name     string
	Folder   string // below the trigger's folder, with slashes; empty at the top
	Size     int64
	Modified time.Time
}

// FileField is `file` as formulas see it. File.Value is its value.
var FileField = record.Field{Name: "file", Type: record.GroupOf(record.Layout{
	{Name: "name", Type: record.Type{Kind: record.String}},
	{Name: "stem", Type: record.Type{Kind: record.String}},
	{Name: "folder", Type: record.Type{Kind: record.String}},
	{Name: "size", Type: record.Type{Kind: record.Int}},
	{Name: "modified", Type: record.Type{Kind: record.Timestamp}},
})}

// Stem is the name without its extension.
func (f File) Stem() string { return strings.TrimSuffix(f.Name, path.Ext(f.Name)) }

// Path is the file's place below the trigger's folder.
func (f File) Path() string { return path.Join(f.Folder, f.Name) }

// Value is the file as a group of the type of FileField.
func (f File) Value() record.Value {
	return record.NewGroup([]record.Value{
		text(f.Name), text(f.Stem()), text(f.Folder), record.NewInt(f.Size), record.NewInstant(f.Modified.UTC()),
	})
}
