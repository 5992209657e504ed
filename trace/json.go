package trace

import (
	"encoding/json"
	"fmt"
	"io"
	"time"
)

// WriteJSON writes the entries kept so far; recording goes on. A device reports
// its times a moment after the work ends, and at the latest when the stream
// closes, so close the streams first for a whole trace.
func (r *Recorder) WriteJSON(w io.Writer) error {
	entries, dropped := r.snapshot()
	return json.NewEncoder(w).Encode(document{
		Events:   draw(entries, dropped),
		TimeUnit: "ns",
		Other:    otherData{Origin: r.origin, Dropped: dropped},
	})
}

type document struct {
	Events   []event   `json:"traceEvents"`
	TimeUnit string    `json:"displayTimeUnit"`
	Other    otherData `json:"otherData"`
}

type otherData struct {
	Origin  time.Time `json:"origin"` // of the timestamps
	Dropped int64     `json:"dropped"`
}

type phase string

const (
	slicePhase      phase = "X"
	metadataPhase   phase = "M"
	arrowStartPhase phase = "s"
	arrowEndPhase   phase = "f"
)

// A track is a thread to the format, and its device a process.
type track struct {
	Process int `json:"pid"`
	Thread  int `json:"tid"`
}

type event struct {
	Name     string `json:"name"`
	Category string `json:"cat,omitempty"`
	Phase    phase  `json:"ph"`
	track
	Time     micros    `json:"ts"`
	Duration micros    `json:"dur,omitempty"`
	Arrow    int       `json:"id,omitempty"`
	Binding  string    `json:"bp,omitempty"`
	Args     arguments `json:"args,omitzero"`
}

type arguments struct {
	Name    string `json:"name,omitempty"`
	Stream  string `json:"stream,omitempty"`
	Device  string `json:"device,omitempty"`
	Seq     uint64 `json:"seq,omitempty"`
	Outcome string `json:"outcome,omitempty"`
}

// micros is a duration that is not negative, written as exact microseconds.
type micros time.Duration

func (m micros) MarshalJSON() ([]byte, error) {
	return fmt.Appendf(nil, "%d.%03d", m/1000, m%1000), nil
}
