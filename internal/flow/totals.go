package flow

// Total is the exact sum of one field in a delivery. Each side is empty if it has no such field.
type Total struct {
	Read    string `json:"read,omitempty"`    // over the partner's records in the file
	Written string `json:"written,omitempty"` // over what the mapping gave the target
}
