// Package bench measures tidemark against its alternatives and its floors.
//
// Each workload is written once, against a small interface that tidemark and
// the peers all implement. It runs through [Run], which interleaves the
// variants, and through go test, which does not:
//
//	go test -bench . -benchtime 100ms ./bench   # add -wide for every row
//
// The environment variable TIDEMARK_DEVICE picks the device for go test. On
// NVIDIA GPUs the build tag cgopeer calls the peer through cgo, and adds floors in C.
package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"time"

	"github.com/tidemark/tidemark/bench/harness"
)

// The defaults of a [Config].
const (
	DefaultRounds = 8
	DefaultTime   = 8 * time.Millisecond
)

// Config says what to measure. The zero Config runs the main rows on the default device.
type Config struct {
	Device   string                // as for tidemark.Open
	Run      *regexp.Regexp        // picks by names such as "QueryDone/goroutines=12/variant=peer"
	Wide     bool                  // add the sweeps and a row for each feature; this takes minutes
	Rounds   int                   // samples of each variant; a confidence interval needs six
	Time     time.Duration         // the length of a sample
	Progress func(done, total int) // counts rows
}

// Run measures a device and writes the results to w in Go's benchmark format.
// If some rows fail it still writes the others, and then returns their errors.
func Run(ctx context.Context, w io.Writer, config Config) error {
	p, err := openPlatform(config.Device)
	if err != nil {
		return err
	}
	return errors.Join(p.run(ctx, w, config), p.close())
}

func (p *platform) run(ctx context.Context, w io.Writer, config Config) error {
	if config.Rounds < 0 || config.Time < 0 {
		return fmt.Errorf("bench: rounds (%d) and time (%v) must not be negative", config.Rounds, config.Time)
	}
	match := cmp.Or(config.Run, regexp.MustCompile(""))
	rows := harness.Select(p.rows(config.Wide), match)
	switch {
	case len(rows) > 0:
	case len(harness.Select(p.rows(true), match)) > 0:
		return fmt.Errorf("bench: only benchmarks of the wide set (--wide) match %q", match)
	default:
		return fmt.Errorf("bench: no benchmark on %s matches %q", p.info.Name, match)
	}
	if config.Progress == nil {
		config.Progress = func(int, int) {}
	}
	return harness.Run(ctx, w, p.facts(), rows, harness.Schedule{
		Rounds: cmp.Or(config.Rounds, DefaultRounds), Time: cmp.Or(config.Time, DefaultTime), Progress: config.Progress,
	})
}
