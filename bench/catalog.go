package bench

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidemark/tidemark/bench/harness"
	"github.com/tidemark/tidemark/pool"
)

// An opener opens a layer for a trial.
type opener func(*harness.Trial) layer

// A workload sets a trial up on any layer.
type workload func(*harness.Trial, layer)

// A usage is a way of using tidemark. The zero usage takes exact marks on own streams.
type usage struct {
	via      via
	borrowed bool
	config   pool.Config
}

// A via is the kind of handle that stands for a recording.
type via int

const (
	viaMark via = iota
	viaEvent
	viaLazyMark
)

// String is the usage's part of a row's name.
func (u usage) String() (name string) {
	if u.via == viaEvent {
		name = "/via=event"
	}
	if u.borrowed {
		name += "/stream=borrowed"
	}
	return name
}

// A catalog collects the rows of a platform.
type catalog struct {
	*platform
	wide bool
	list []harness.Row
}

// add adds a row.
func (c *catalog) add(name string, variants ...[]harness.Variant) {
	c.list = append(c.list, harness.Row{Name: name, Variants: slices.Concat(variants...)})
}

// attach adds variants to each row whose name matches.
func (c *catalog) attach(match func(name string) bool, variants []harness.Variant) {
	for i := range c.list {
		if match(c.list[i].Name) {
			c.list[i].Variants = append(c.list[i].Variants, variants...)
		}
	}
}

// versus returns the workload in each of the device's variants, and on the peers.
func (c *catalog) versus(u usage, work workload) []harness.Variant {
	variants := append(c.ours(u, work), on("peer", c.peer, work)...)
	if c.wide {
		variants = append(variants, on("peer-careful", c.careful, work)...)
	}
	return variants
}

// ours returns the workload in each of the device's variants.
func (c *catalog) ours(u usage, work workload) (variants []harness.Variant) {
	for _, variant := range c.info.Variants {
		variants = append(variants, on(variant, c.tidemark(variant, u), work)...)
	}
	return variants
}

// on returns the workload on one layer, or nothing if the platform lacks that layer.
func on(name string, open opener, work workload) []harness.Variant {
	if open == nil {
		return nil
	}
	return plain(name, func(t *harness.Trial) { work(t, open(t)) })
}

// plain returns a variant that needs no layer.
func plain(name string, setup func(*harness.Trial)) []harness.Variant {
	return []harness.Variant{{Name: name, Setup: setup}}
}

// usages returns the main set's usages or, for the wide set, all that the platform has.
func (c *catalog) usages(main ...via) (usages []usage) {
	if c.wide {
		main = []via{viaMark, viaEvent}
	}
	for _, via := range main {
		usages = append(usages, usage{via: via})
		if c.wide && c.lend != nil {
			usages = append(usages, usage{via: via, borrowed: true})
		}
	}
	return usages
}

// goroutines returns the main set's counts, or the wide set's.
func (c *catalog) goroutines(main ...int) []int {
	if c.wide {
		return []int{1, 4, 12}
	}
	return main
}

// crowded names a row that runs on so many goroutines.
func crowded(family string, u usage, goroutines int) string {
	return fmt.Sprintf("%s%v/goroutines=%d", family, u, goroutines)
}

// rowsOf matches the rows of the families that run on so many goroutines.
func rowsOf(goroutines int, families ...string) func(name string) bool {
	return func(name string) bool {
		return slices.Contains(families, familyOf(name)) && strings.HasSuffix(name, fmt.Sprint("/goroutines=", goroutines))
	}
}

// under matches the rows whose names begin with prefix.
func under(prefix string) func(name string) bool {
	return func(name string) bool { return strings.HasPrefix(name, prefix) }
}

func familyOf(name string) string {
	family, _, _ := strings.Cut(name, "/")
	return family
}
