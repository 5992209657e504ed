package proof

import (
	"cmp"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"

	"github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/pool"
)

// dropOn makes the test binary drop events on that device, and exit.
const dropOn = "TIDEMARK_TEST_DROP_EVENTS_ON"

func dropEvents(name string) {
	d := must(tidemark.Open(name))
	s := must(d.NewStream())
	for i := range 1000 {
		check(must(d.NewEvent(pool.Flags(i%2) * pool.Timing)).Record(s))
	}
	check(d.Close())
	for range 3 { // finalizers, and any timer that is left, get their turn
		runtime.GC()
		time.Sleep(20 * time.Millisecond)
	}
}

func TestDroppedEventsLetTheProcessExitQuietly(t *testing.T) {
	child := exec.CommandContext(t.Context(), must(os.Executable()))
	child.Env = append(os.Environ(), dropOn+"="+cmp.Or(os.Getenv("TIDEMARK_DEVICE"), "cpu"))
	if output, err := child.CombinedOutput(); err != nil || len(output) > 0 {
		t.Errorf("it ended with %v, and wrote %q", err, output)
	}
}
