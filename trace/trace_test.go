package trace_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"weak"

	"github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/trace"
)

var keep = flag.String("keep", "", "a directory for the traces that the tests write")

func must[T any](value T, err error) T {
	ok(err)
	return value
}

func ok(err error) {
	if err != nil {
		panic(err)
	}
}

func open(t *testing.T, name string, r *trace.Recorder, options ...tidemark.Option) *pool.Device {
	d := must(tidemark.Open(name, append(options, tidemark.WithHooks(r.Hooks()))...))
	t.Cleanup(func() { ok(d.Close()) })
	return d
}

func chosenDevice() string { return cmp.Or(os.Getenv("TIDEMARK_DEVICE"), "cpu") }

type nanos time.Duration

func (n *nanos) UnmarshalJSON(text []byte) error {
	d, err := time.ParseDuration(string(text) + "us")
	*n = nanos(d)
	return err
}

type event struct {
	Name, Cat, Ph, Bp string
	Pid, Tid, ID      int
	Ts, Dur           nanos
	Args              struct {
		Name, Stream, Device, Outcome string
		Seq                           uint64
	}
}

type timeline struct {
	TraceEvents []*event
	OtherData   struct {
		Origin  time.Time
		Dropped int64
	}
	processes, threads map[int]string
	arrows             [][2]*event // the slices that each joins
}

// read parses a trace, and holds it to the format's rules: every track has a
// name, slices nest, and each arrow goes forward from one slice to another.
func read(t *testing.T, r *trace.Recorder) *timeline {
	t.Helper()
	var text bytes.Buffer
	ok(r.WriteJSON(&text))
	if *keep != "" {
		ok(os.MkdirAll(*keep, 0o750))
		ok(os.WriteFile(*keep+"/"+t.Name()+".json", text.Bytes(), 0o600))
	}
	line := &timeline{processes: map[int]string{}, threads: map[int]string{}}
	ok(json.Unmarshal(text.Bytes(), line))
	if line.TraceEvents == nil || !slices.IsSortedFunc(line.TraceEvents, func(a, b *event) int { return cmp.Compare(a.Ts, b.Ts) }) {
		t.Fatal("traceEvents is missing, or out of order")
	}
	stacks, starts := map[int][]*event{}, map[int]*event{}
	for _, e := range line.TraceEvents {
		stack := slices.DeleteFunc(stacks[e.Tid], func(open *event) bool { return open.Ts+open.Dur <= e.Ts })
		switch {
		case e.Ph == "M":
			map[string]map[int]string{"process_name": line.processes, "thread_name": line.threads}[e.Name][e.Tid] = e.Args.Name
		case e.Ph == "X" && e.Ts >= 0 && e.Dur > 0 && (len(stack) == 0 || e.Ts+e.Dur <= stack[len(stack)-1].Ts+stack[len(stack)-1].Dur):
			stack = append(stack, e)
		case e.Ph == "s" && len(stack) > 0 && starts[e.ID] == nil:
			starts[e.ID] = stack[len(stack)-1]
		case e.Ph == "f" && len(stack) > 0 && starts[e.ID] != nil && e.Bp == "e":
			line.arrows = append(line.arrows, [2]*event{starts[e.ID], stack[len(stack)-1]})
		default:
			t.Fatalf("%+v breaks the format", e)
		}
		stacks[e.Tid] = stack
	}
	for _, e := range line.TraceEvents {
		if e.Ph != "M" && (line.processes[e.Pid] == "" || line.threads[e.Tid] == "") {
			t.Fatalf("%+v is on a track without a name", e)
		}
	}
	equal(t, "arrows that end", len(line.arrows), len(starts))
	return line
}

func (l *timeline) slices(category string) []*event {
	return slices.DeleteFunc(slices.Clone(l.TraceEvents), func(e *event) bool { return e.Ph != "X" || e.Cat != category })
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func TestWaitAcrossDevices(t *testing.T) {
	r := trace.NewRecorder(0)
	first, second := open(t, chosenDevice(), r, tidemark.WithTimeAll()), open(t, "cpu", r, tidemark.WithTimeAll())
	producer, consumer := must(first.NewStream(pool.WithName("same"))), must(second.NewStream(pool.WithName("same")))
	gate, produced := must(producer.Hold()), must(first.NewEvent(pool.Timing))
	ok(errors.Join(produced.Record(producer), produced.Block(consumer)))
	consumed := must(consumer.Mark())
	brief, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
	defer cancel()
	equal(t, "a wait at the gate timed out", errors.Is(consumed.Wait(brief), context.DeadlineExceeded), true)
	gate.Open()
	ok(consumed.Wait(t.Context()))
	start, _, err := produced.Times()
	ok(errors.Join(err, first.Close(), second.Close()))

	line := read(t, r)
	equal(t, "arrows", len(line.arrows), 1)
	from, to := line.arrows[0][0], line.arrows[0][1]
	equal(t, "the arrow's start", from.Name, fmt.Sprint("mark ", must(produced.Mark()).Seq()))
	equal(t, "the arrow's end", to.Name, "await "+from.Name)
	equal(t, "their devices", line.processes[from.Pid]+" "+line.processes[to.Pid], chosenDevice()+" cpu")
	equal(t, "they share a device or track", from.Pid == to.Pid || from.Tid == to.Tid, false)
	// Two readings of a device's clock may be set against the host's a little differently.
	if off := line.OtherData.Origin.Add(time.Duration(from.Ts)).Sub(start); off.Abs() > time.Millisecond {
		t.Errorf("the mark is drawn %v from its device time", off)
	}
	equal(t, "untimed marks", len(line.slices("untimed")), 0)
	equal(t, "the first host wait", line.slices("wait")[0].Args.Outcome, "context ended")
	equal(t, "the first work ends at a mark", slices.ContainsFunc(line.slices("work"), func(e *event) bool { return e.Ts+e.Dur == from.Ts }), true)
}

func TestEveryKindOfAwaitHasAnArrow(t *testing.T) {
	r := trace.NewRecorder(0)
	d := open(t, "cpu", r)
	a, b := must(d.NewStream()), must(d.NewStream())
	marks := []pool.Mark{must(a.Mark()), must(b.Mark())}
	gate := must(a.Hold())
	marks = append(marks, a.LazyMark())
	if runtime.GOOS == "linux" {
		own := must(d.NewEvent(pool.Interprocess))
		ok(own.Record(a))
		marks = append(marks, must(must(d.ImportEvent(must(own.Export()))).Mark()))
	}
	ok(b.Await(append(marks, pool.Mark{})...))
	equal(t, "arrows while the work is pending", len(read(t, r).arrows), len(marks))
	gate.Open()
	ok(b.Sync(t.Context()))
}

func TestBusyDevicesKeepTheFormat(t *testing.T) {
	const streams, rounds = 4, 100
	r := trace.NewRecorder(0)
	d := open(t, chosenDevice(), r, tidemark.WithTimeAll())
	shared := must(d.NewStream())
	var workers sync.WaitGroup
	var all []*pool.Stream
	for range streams {
		all = append(all, must(d.NewStream()))
	}
	for _, s := range all {
		workers.Go(func() {
			for range rounds {
				ok(shared.Await(must(s.Mark())))
				ok(must(shared.Mark()).Wait(t.Context()))
			}
		})
	}
	ok(r.WriteJSON(io.Discard))
	workers.Wait()
	ok(d.Close())
	line := read(t, r)
	equal(t, "arrows", len(line.arrows), streams*rounds)
	equal(t, "timed marks", len(line.slices("mark")), 2*streams*rounds)
	for _, arrow := range line.arrows {
		equal(t, "what an arrow leads to", arrow[1].Name+arrow[1].Args.Stream, "await "+arrow[0].Name+arrow[0].Args.Stream)
	}
	if rows := len(line.threads) - streams - 1; rows > streams+1 { // Close waits too
		t.Errorf("%d rows for %d waiters", rows, streams)
	}
}

func TestNamesStayText(t *testing.T) {
	r := trace.NewRecorder(0)
	d := open(t, "cpu", r)
	names := []string{`"}],"x":[{"`, "</script><b>", "line\nbreak\x00\\", "%s 流", "\xff"}
	for _, name := range names {
		must(must(d.NewStream(pool.WithName(name))).Mark())
	}
	line := read(t, r)
	for i, mark := range line.slices("untimed") {
		equal(t, "the track's name", line.threads[mark.Tid], strings.ToValidUTF8(names[i], "\ufffd"))
	}
	equal(t, "tracks", len(line.threads), len(names))
}

func TestOldestEntriesAreDropped(t *testing.T) {
	const limit, made = 8, 29
	r := trace.NewRecorder(limit)
	equal(t, "events of an empty trace", len(read(t, r).TraceEvents), 0)
	s := must(open(t, "cpu", r).NewStream())
	var seqs []uint64
	for range made {
		ok(s.Call(func() {}))
		seqs = append(seqs, must(s.Mark()).Seq())
	}
	line := read(t, r)
	equal(t, "Dropped", r.Dropped(), made-limit)
	equal(t, "the count in the file", line.OtherData.Dropped, made-limit)
	equal(t, "the note", line.slices("dropped")[0].Name, "21 older entries dropped")
	equal(t, "marks kept", len(line.slices("untimed")), limit)
	for i, mark := range line.slices("untimed") {
		equal(t, "a kept mark", mark.Args.Seq, seqs[made-limit+i])
	}
}

func TestZeroRecorderWorks(t *testing.T) {
	equal(t, "events of an empty trace", len(read(t, new(trace.Recorder)).TraceEvents), 0)
	var r trace.Recorder
	began := time.Now()
	must(must(open(t, "cpu", &r).NewStream()).Mark())
	line := read(t, &r)
	equal(t, "marks", len(line.slices("untimed")), 1)
	equal(t, "time counts from the first use", time.Duration(line.slices("untimed")[0].Ts) <= time.Since(began), true)
}

func TestClosedDevicesAreNotKept(t *testing.T) {
	r := trace.NewRecorder(0)
	d := must(tidemark.Open("cpu", tidemark.WithHooks(r.Hooks()), tidemark.WithTimeAll()))
	must(must(d.NewStream()).Mark())
	ok(d.Close())
	for closed, began := weak.Make(d), time.Now(); closed.Value() != nil; runtime.GC() {
		if time.Since(began) > 30*time.Second {
			t.Fatal("the closed device is still in memory")
		}
	}
	equal(t, "marks", len(read(t, r).slices("mark")), 1)
}

func TestWriteErrorIsReturned(t *testing.T) {
	reader, writer := io.Pipe()
	ok(reader.Close())
	equal(t, "the pipe's error", errors.Is(trace.NewRecorder(0).WriteJSON(writer), io.ErrClosedPipe), true)
}
