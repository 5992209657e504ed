package kernels_test

import (
	"errors"
	"math"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/hw/cuda/cudatest"
)

func TestPTXAssembles(t *testing.T) {
	ptxas := os.Getenv("TIDEMARK_PTXAS")
	if ptxas == "" {
		t.Skip("TIDEMARK_PTXAS names no assembler; hw/standin/run cuda-headers sets it")
	}
	for _, arch := range []string{"sm_75", "sm_90", "sm_120"} {
		command := exec.CommandContext(t.Context(), ptxas, "--warning-as-error", "-arch", arch, "-o", os.DevNull, "kernels.ptx")
		if output, err := command.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", arch, err, output)
		}
	}
}

func TestStoreAndAccumulateRunInOrderAndTakeTheirTime(t *testing.T) {
	cudatest.Each(t, func(t *testing.T, r *cudatest.Rig) {
		s, start := r.Stream(t, cuda.StreamNonBlocking), time.Now()
		if err := errors.Join(
			r.Kernels.Empty(s),
			r.Kernels.Spin(s, time.Millisecond),
			r.Kernels.Store(s, time.Millisecond, r.Address(0), 7),
			r.Kernels.Accumulate(s, time.Millisecond, r.Address(1), r.Address(0), 5),
			r.SynchronizeStream(s),
		); err != nil {
			t.Fatal(err)
		}
		if took := time.Since(start); r.Load(1) != 12 || took < 2900*time.Microsecond {
			t.Errorf("got %d after %v, want 12 after 3ms", r.Load(1), took)
		}
	})
}

func TestSaxpyStopsAtItsCount(t *testing.T) {
	cudatest.Each(t, func(t *testing.T, r *cudatest.Rig) {
		pair := func(v float32) uint64 { return uint64(math.Float32bits(v)) * (1<<32 + 1) }
		for i := range r.Memory.Words {
			r.Memory.Words[i] = pair(2)
		}
		s := r.Stream(t, cuda.StreamNonBlocking)
		y, err := r.Alloc(8 * cudatest.RigWords)
		if err = errors.Join(err,
			r.CopyToDevice(s, y, r.Memory),
			r.Kernels.Saxpy(s, 1000, 3, r.Address(0), y),
			r.CopyToHost(s, r.Memory, y),
			r.SynchronizeStream(s),
			r.Free(y),
		); err != nil {
			t.Fatal(err)
		}
		if r.Load(0) != pair(8) || r.Load(499) != pair(8) || r.Load(500) != pair(2) {
			t.Errorf("got %#x, %#x and, past the end, %#x", r.Load(0), r.Load(499), r.Load(500))
		}
	})
}
