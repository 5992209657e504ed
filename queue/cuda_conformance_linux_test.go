package queue_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/hw/cuda/cudatest"
	"github.com/tidemark/tidemark/queue/queuetest"
	"github.com/tidemark/tidemark/queue/queuetest/targets"
)

// The root package runs the suite on real drivers.
func TestCUDAConformanceOnFakes(t *testing.T) {
	faults := regexp.MustCompile("^fault/")
	for _, c := range []struct {
		api      cuda.API
		variant  string
		borrowed bool
	}{
		{cuda.CUDA, "default", false},
		{cuda.CUDA, "native", true},
		{cuda.CUDA, "counter", false},
		{cuda.HIP, "default", false},
	} {
		t.Run(c.api.String()+"/"+c.variant, func(t *testing.T) {
			fake := cudatest.New(c.api)
			target := targets.CUDA(fake.Driver(), 0, c.variant)
			// A fault keeps what work may still write, so those cases follow the check for leaks.
			healthy := slices.DeleteFunc(queuetest.Names(queuetest.Options{}), faults.MatchString)
			run := regexp.MustCompile("^(" + strings.Join(healthy, "|") + ")$")
			queuetest.Run(t, target, queuetest.Options{Borrowed: c.borrowed, Run: run})
			cudaCheck(t, fake.Check())
			queuetest.Run(t, target, queuetest.Options{Borrowed: c.borrowed, Run: faults})
			cudaCheck(t, fake.Violations())
		})
	}
}
