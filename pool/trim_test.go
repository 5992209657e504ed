package pool

import (
	"testing"

	"github.com/tidemark/tidemark/ring"
)

func TestNodesThatComeBackDuringATrimAreTrimmedLater(t *testing.T) {
	slab, nodes := ring.NewSlab[int](ring.MaxIndex, nil), make([]*ring.Node[int], 64*idleNodes)
	for i := range nodes {
		nodes[i] = slab.Get()
	}
	var late []*ring.Node[int] // one in each chunk
	for _, node := range nodes {
		if node.Index()%ring.MinIndex == 0 {
			late = append(late, node)
		} else {
			slab.Put(node)
		}
	}
	duringTrim := func(*int) { // as if another goroutine got in there
		for _, node := range late {
			slab.Put(node)
		}
		late = nil
	}
	var state slabSurplus
	for busy := true; busy; {
		var trims []func()
		busy = tendSlab(slab, &state, duringTrim, &trims)
		for _, trim := range trims {
			trim()
		}
	}
	if live, idle := slab.Len(); idle > 2*idleNodes {
		t.Errorf("the keeper parks with %d nodes in use and %d idle", live, idle)
	}
}
