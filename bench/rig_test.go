package bench

import (
	"runtime"
	"testing"

	"github.com/tidemark/tidemark/bench/rig"
	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/hw/cuda/cudatest"
	"github.com/tidemark/tidemark/pool"
)

func TestEveryWorkloadOnTheRigsStandIn(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the fake tells threads apart only on Linux")
	}
	fake := cudatest.New(cuda.CUDA)
	gpu := must[*platform](t)(cudaPlatform(pool.Info{}, fake.Driver(), 0, puregoCUDAEvents))
	p := rigPlatform(must[*rig.Rig](t)(rig.StandIn()), gpu)
	if rows := p.rows(false); len(rows) < 8 {
		t.Errorf("the rig has %d rows", len(rows))
	}
	tryEveryWorkload(t, p)
	if err := gpu.close(); err != nil {
		t.Error(err)
	}
	if err := fake.Check(); err != nil {
		t.Error(err)
	}
}
