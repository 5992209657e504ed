package bench

import (
	"fmt"
	"slices"
	"time"

	"github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/bench/harness"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue"
)

// A platform is what the workloads need of one device. Each vendor's file makes one.
type platform struct {
	info   pool.Info
	driver string // the driver's version, and how the peer calls it

	// adapter opens the device anew in one of info.Variants.
	adapter func(variant string) (pool.Adapter, error)
	// launcher returns a function that submits the kernel to s and does not allocate.
	launcher func(t *harness.Trial, s *pool.Stream, k kernel) func()
	// synchronize, which may be nil, is the vendor's own wait for a stream.
	synchronize func(*pool.Stream)
	// lend makes a native queue for BorrowStream that lives as long as the trial. It may be nil.
	lend func(t *harness.Trial, d *pool.Device) uintptr

	// peer is the best alternative. unpooled, which may be nil, creates and destroys each event.
	peer, unpooled opener
	// careful, which may be nil, is the peer with the further driver calls that tidemark's rules need.
	careful opener

	// extend, which may be nil, adds rows that only this vendor has, and variants to the common rows.
	extend func(*catalog)
	// only, unless it is nil, picks the rows that the device can run.
	only  func(row string) bool
	close func() error
}

// A kernel is work for a stream. The zero kernel does nothing.
type kernel struct {
	length   time.Duration // keep the stream busy for so long, or
	elements int           // compute y = a*x + y over so many float32 values
}

func (k kernel) String() string {
	switch {
	case k.elements > 0:
		return "saxpy"
	case k.length > 0:
		return fmt.Sprintf("%dus", k.length.Microseconds())
	}
	return "empty"
}

// platforms is filled by each vendor's file. A platform's adapter and close have defaults.
var platforms = map[string]func(info pool.Info, index int) (*platform, error){}

func openPlatform(name string) (*platform, error) {
	if name == rigName {
		return openRig()
	}
	// Opening the device resolves its name, or says why it cannot be had.
	device, err := tidemark.Open(name)
	if err != nil {
		return nil, err
	}
	info := device.Info()
	if err := device.Close(); err != nil {
		return nil, err
	}
	open, ok := platforms[info.Vendor]
	if !ok {
		return nil, pool.Unsupported("benchmarks", info.Name)
	}
	_, index, _ := queue.SplitName(info.Name)
	p, err := open(info, index)
	if err != nil {
		return nil, fmt.Errorf("bench: %s: %w", info.Name, err)
	}
	if p.adapter == nil {
		p.adapter = func(variant string) (pool.Adapter, error) {
			return queue.Open(info.Name, queue.Config{Variant: variant})
		}
	}
	if p.close == nil {
		p.close = func() error { return nil }
	}
	return p, nil
}

func (p *platform) facts() []harness.Fact {
	return []harness.Fact{
		{Key: "pkg", Value: "github.com/tidemark/tidemark/bench"},
		{Key: "device", Value: fmt.Sprintf("%s (%s)", p.info.Name, p.info.Model)},
		{Key: "driver", Value: p.driver},
	}
}

// open returns a device that lives as long as the trial.
func (p *platform) open(t *harness.Trial, variant string, config pool.Config) *pool.Device {
	return harness.Own(t, harness.Must(pool.NewDevice(harness.Must(p.adapter(variant)), config)))
}

func (p *platform) rows(wide bool) []harness.Row {
	c := &catalog{platform: p, wide: wide}
	c.addCalls()
	c.addLoops()
	c.addWaits()
	if wide {
		c.addSweeps()
		c.addFeatures()
		c.addFreeLists()
	}
	if p.extend != nil {
		p.extend(c)
	}
	return slices.DeleteFunc(c.list, func(row harness.Row) bool { return p.only != nil && !p.only(row.Name) })
}
