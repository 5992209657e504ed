package queue_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/hw/l0"
	"github.com/tidemark/tidemark/hw/standin/l0/control"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue"
)

// The devices that hw/standin/run l0 offers, named for their driver's generation.
const (
	l0Core       = iota // 36-bit clock
	l0CoreSecond        // 64 bits
	l0Zex               // 32 bits
	l0Pool
	l0None
	l0Legacy
)

func l0Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// l0Get is l0Must for a call that also returns a value.
func l0Get[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		l0Must(t, err)
		return value
	}
}

func l0OpenNamed(name string, native queue.Config, config pool.Config) (*pool.Device, error) {
	adapter, err := queue.Open(name, native)
	if err != nil {
		return nil, err
	}
	return pool.NewDevice(adapter, config)
}

// l0Open returns a device that closes with the test.
func l0Open(t *testing.T, index int, config queue.Config) *pool.Device {
	t.Helper()
	d := l0Get(l0OpenNamed(fmt.Sprint("l0:", index), config, pool.Config{}))(t)
	t.Cleanup(func() { l0Must(t, d.Close()) })
	return d
}

// l0Borrow opens the rig's device in the rig's context, and borrows one of its lists.
func l0Borrow(t *testing.T, index int, rig *control.Rig, list l0.List, options ...pool.StreamOption) *pool.Stream {
	t.Helper()
	return l0Get(l0Open(t, index, queue.Config{Context: uintptr(rig.Context)}).BorrowStream(uintptr(list), options...))(t)
}

func l0Record(t *testing.T, s *pool.Stream, flags pool.Flags) pool.Event {
	t.Helper()
	e := l0Get(s.Device().NewEvent(flags))(t)
	l0Must(t, e.Record(s))
	return e
}

func l0WantPending(t *testing.T, point interface{ Query() (bool, error) }) {
	t.Helper()
	time.Sleep(2 * time.Millisecond) // long enough for a wrong marker to finish
	if done, err := point.Query(); done || err != nil {
		t.Fatalf("Query = %v, %v; want pending", done, err)
	}
}

func l0Eventually(t *testing.T, what string, met func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !met(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

// l0Child runs the calling test again, in a process with more environment,
// since the loader and the stand-in read theirs once.
func l0Child(t *testing.T, environment ...string) (output string, inChild bool) {
	t.Helper()
	control.Require(t)
	const marker = "TIDEMARK_L0_CHILD"
	if os.Getenv(marker) != "" {
		return "", true
	}
	pattern := "^" + strings.ReplaceAll(t.Name(), "/", "$/^") + "$"
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.timeout=2m", "-test.run="+pattern)
	child.Env = append(append(os.Environ(), marker+"=1"), environment...)
	raw, err := child.CombinedOutput()
	if output = string(raw); err != nil || strings.Contains(output, "--- SKIP") || !strings.Contains(output, t.Name()) {
		t.Fatalf("the child failed or skipped (%v):\n%s", err, output)
	}
	return output, false
}
