package queue_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/hw/ffi"
	"github.com/tidemark/tidemark/hw/standin/l0/control"
	"github.com/tidemark/tidemark/queue/queuetest"
	"github.com/tidemark/tidemark/queue/queuetest/targets"
)

// An l0Pass is one run of the conformance suite.
type l0Pass struct {
	name    string
	device  int
	variant string
	lists   targets.L0Lists
	options queuetest.Options
}

var l0Borrowed = queuetest.Options{Borrowed: true}

// The first five reach their variant as the default of a driver of that generation.
var l0Passes = []l0Pass{
	{name: "counter-core", device: l0Core},
	{name: "counter-zex", device: l0Zex},
	{name: "counter-pool", device: l0Pool},
	{name: "events", device: l0None},
	{name: "barrier", device: l0Legacy},
	{name: "word", device: l0CoreSecond, variant: "word"},
	{name: "synchronous", device: l0Core, variant: "synchronous"},
	{name: "borrowed", device: l0Zex, options: l0Borrowed},
	{name: "borrowed-locked", device: l0Core, options: l0Borrowed, lists: targets.L0Lists{Locked: true}},
	{name: "borrowed-out-of-order", device: l0Core, options: l0Borrowed, lists: targets.L0Lists{OutOfOrder: true}},
	{name: "borrowed-word", device: l0None, variant: "word", options: l0Borrowed, lists: targets.L0Lists{OutOfOrder: true, Locked: true}},
}

// l0Inapplicable matches the only reasons for which a case may be skipped.
var l0Inapplicable = regexp.MustCompile("without filling up|about streams that the device owns|^waived|race detector|Hold on a synchronous")

func (p l0Pass) run(t *testing.T, waived ...string) {
	target := targets.L0(p.device, p.variant, p.lists)
	if p.options.Borrowed && !p.lists.Locked {
		target.Waive["limit/pending-marks"] = "it takes a lazy mark at the limit, and here that is an exact one"
	}
	for _, prefix := range waived {
		target.Waive[prefix] = "left to the other passes"
	}
	var outcomes [queuetest.Skipped + 1]int
	for result := range queuetest.Check(t.Context(), target, p.options) {
		if p.variant == "synchronous" && strings.Contains(result.Detail, "Hold on a synchronous") {
			result.Outcome = queuetest.Skipped
		}
		outcomes[result.Outcome]++
		if result.Outcome == queuetest.Failed || result.Outcome == queuetest.Skipped && !l0Inapplicable.MatchString(result.Detail) {
			t.Errorf("%s %v: %s", result.Name, result.Outcome, result.Detail)
		}
	}
	if outcomes[queuetest.Passed] == 0 {
		t.Error("no case passed")
	}
	t.Logf("%d cases passed, and %d do not apply", outcomes[queuetest.Passed], outcomes[queuetest.Skipped])
}

func TestL0Conformance(t *testing.T) {
	control.Require(t)
	for _, pass := range l0Passes {
		t.Run(pass.name, func(t *testing.T) { pass.run(t) })
	}
}

// With wrapped handles, functions that bypass the loader need the driver's own.
func TestL0ConformanceWhenTheLoaderWrapsHandles(t *testing.T) {
	if _, inChild := l0Child(t, "ZE_ENABLE_LOADER_INTERCEPT=1"); inChild {
		l0Pass{device: l0Zex, variant: "word"}.run(t, "recycle/", "cost/")
	}
}

// The leak checker does not see events that are made without a pool, so those
// are left to the stand-in's own count. A failed device keeps objects by design.
func TestL0UnderTheLoadersCheckers(t *testing.T) {
	for _, pass := range []l0Pass{
		{name: "counter-pool", device: l0Pool},
		{name: "events", device: l0None},
		{name: "word", device: l0None, variant: "word"},
	} {
		t.Run(pass.name, func(t *testing.T) {
			output, inChild := l0Child(t, "ZE_ENABLE_HANDLE_LIFETIME=1", "ZEL_ENABLE_BASIC_LEAK_CHECKER=1",
				"LD_LIBRARY_PATH="+os.Getenv("TIDEMARK_L0_SERIAL")+":"+os.Getenv("LD_LIBRARY_PATH"))
			if !inChild {
				if !regexp.MustCompile(`zeEventCreate = [1-9]`).MatchString(output) || strings.Contains(output, "LEAK") {
					t.Errorf("want a report of events and no leak, got:\n%s", output)
				}
				return
			}
			pass.options.Serial = true
			if pass.run(t, "fault/", "cost/", "recycle/idle"); !t.Failed() {
				l0ExitThroughC(t)
			}
		})
	}
}

// l0ExitThroughC runs the libraries' destructors, in which the leak checker reports.
func l0ExitThroughC(t *testing.T) {
	libc := l0Get(ffi.Load("libc.so.6"))(t)
	l0Get(libc.Func("exit"))(t).Call(0)
}
