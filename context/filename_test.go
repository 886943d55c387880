package runctx

import "testing"

func TestFileNamesStayReadableAndInTheirFolder(t *testing.T) {
	template, _ := ParseTemplate("{partner}/a.csv")
	for value, want := range map[string]string{
		"Müller & Co. 2026.01": "Müller & Co. 2026.01", "..": "%2E%2E", "../x": "%2E.%2Fx", `a\b`: "a%5Cb", ".hidden": "%2Ehidden",
		"~$lock": "%7E$lock", "a%2Fb": "a%252Fb", "c:d*": "c%3Ad%2A", "line\r\n": "line%0D%0A", "a\u202eb": "a%E2%80%AEb",
	} {
		if got, err := (&Context{Partner: value}).FileName(template); got != want+"/a.csv" || err != nil {
			t.Errorf("%q gives %q, %v; want %q", value, got, err, want)
		}
	}
}

func TestAQueueAndADestinationReplaceEachOther(t *testing.T) {
	queue, destination := Placeholders{Queue: "q"}, Placeholders{Destination: "d"}
	if queue.Overwrite(destination) != destination || destination.Overwrite(queue) != queue || destination.Overwrite(Placeholders{}) != destination {
		t.Error("a route's choice does not replace the flow's")
	}
}
