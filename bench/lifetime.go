package bench

import (
	"github.com/tidemark/tidemark/bench/harness"
	"github.com/tidemark/tidemark/pool"
)

// cold times the first launch, record and wait on a new device and stream, whose pools are empty.
func (c *catalog) cold(u usage) (variants []harness.Variant) {
	first := func(name string, open opener) {
		variants = append(variants, plain(name, func(t *harness.Trial) {
			var (
				launch func()
				p      point
			)
			discard := t.Checkpoint()
			t.Add(harness.Worker{
				Prepare: func() {
					discard()
					s := open(t).newStream()
					launch, p = s.launcher(kernel{}), s.newPoint(0)
				},
				Loop: func(int) {
					launch()
					p.record(1)
					p.wait(1)
				},
			})
		})...)
	}
	for _, variant := range c.info.Variants {
		first(variant, c.tidemark(variant, u))
	}
	first("peer", c.peer)
	first("peer-opened", func(t *harness.Trial) layer { // an Open slows the launch that follows it
		c.open(t, "default", pool.Config{})
		return c.peer(t)
	})
	return variants
}

func streamOpenClose(t *harness.Trial, l layer) {
	discard := t.Checkpoint()
	t.Loop(each(func() {
		l.newStream()
		discard()
	}))
}

// addOpenAndClose times a device's Open while its driver is loaded, and its Close after one stream was used.
func (c *catalog) addOpenAndClose() {
	c.add("Open", plain("default", func(t *harness.Trial) {
		t.Add(harness.Worker{Prepare: t.Checkpoint(), Loop: func(int) { c.open(t, "default", pool.Config{}) }})
	}))
	c.add("Close", plain("default", func(t *harness.Trial) {
		t.Add(harness.Worker{
			Prepare: func() { finished(c.tidemark("default", usage{})(t).newStream(), 0) },
			Loop:    each(t.Checkpoint()),
		})
	}))
}
