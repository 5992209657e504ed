package main

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
)

// progress shows a bar on standard error for one stage after another.
type progress struct {
	stage string
	bar   *progressbar.ProgressBar
}

// show never fails: a bar that cannot be drawn is no reason to stop the work.
func (p *progress) show(stage string, done, total int) {
	if p.bar == nil || stage != p.stage {
		p.end()
		p.stage, p.bar = stage, progressbar.NewOptions(total,
			progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription(stage),
			progressbar.OptionSetWidth(30), progressbar.OptionThrottle(500*time.Millisecond),
			progressbar.OptionSetRenderBlankState(true), progressbar.OptionClearOnFinish())
	}
	p.bar.ChangeMax(total)
	_ = p.bar.Set(done)
}

// end wipes the bar, so that what follows starts on a clean line.
func (p *progress) end() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}
