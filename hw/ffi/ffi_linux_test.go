package ffi_test

import (
	"testing"

	"github.com/tidemark/tidemark/hw/ffi"
)

func labs(t *testing.T) ffi.Func {
	t.Helper()
	library, err := ffi.Load("libc.so.6")
	if err != nil {
		t.Fatal(err)
	}
	f, err := library.Func("labs")
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestACallDoesNotAllocate(t *testing.T) {
	f, argument := labs(t), uintptr(0)
	if allocations := testing.AllocsPerRun(100, func() { argument = f.Call(argument + 1) }); allocations != 0 {
		t.Errorf("a call allocates %v times", allocations)
	}
}

func callBelow(frames int, f ffi.Func, argument uintptr) uintptr {
	if frames == 0 {
		return f.Call(argument)
	}
	return callBelow(frames-1, f, argument)
}

// At some of these depths a new goroutine's stack moves just as the call begins.
func TestArgumentsSurviveAMoveOfTheStack(t *testing.T) {
	f, result := labs(t), make(chan uintptr)
	for frames := range 600 {
		go func() { result <- callBelow(frames, f, -uintptr(frames)) }()
		if got := <-result; got != uintptr(frames) {
			t.Fatalf("labs(-%d) = %d", frames, got)
		}
	}
}
