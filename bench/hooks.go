package bench

import (
	"time"

	"github.com/tidemark/tidemark/bench/harness"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/trace"
)

// addHooks times the life of an event under hooks that do nothing, with every record timed
// as well, and under a trace recorder.
func (c *catalog) addHooks() {
	hooks := pool.Hooks{
		Create:  func(pool.Event) {},
		Release: func(pool.Event) {},
		Record:  func(pool.Event, pool.Mark) {},
		Timed:   func(pool.Mark, time.Time, time.Time) {},
	}
	with := func(name string, config pool.Config) []harness.Variant {
		return on(name, c.tidemark("default", usage{config: config}), direct(lifeOfEvent(nil)))
	}
	c.add("Hooks/hooks=set", with("default", pool.Config{Hooks: hooks}), with("floor-unset", pool.Config{}))
	c.add("Hooks/hooks=timeall", with("default", pool.Config{Hooks: hooks, TimeAll: true}), with("floor-unset", pool.Config{}))
	c.add("Hooks/hooks=trace", with("default", pool.Config{Hooks: trace.NewRecorder(0).Hooks(), TimeAll: true}), with("floor-unset", pool.Config{}))
}
