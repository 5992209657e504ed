package queuetest

import (
	"errors"
	"runtime"
	"slices"

	"github.com/tidemark/tidemark/pool"
)

// The importer here is a second device. It shares nothing with the first but
// the event's memory, as if it were in another process.
var interprocessCases = []testCase{
	{"interprocess/importer-follows-latest-recording", plain, importerFollows},
	{"interprocess/importer-blocks-a-stream", plain, importerBlocksStream},
	{"interprocess/done-for-exporter-is-done-for-importer", plain, importerIsNeverBehind},
	{"interprocess/recordings-finish-out-of-order", plain, sharedRecordingsOutOfOrder},
	{"interprocess/importer-records", plain, importerRecords},
	{"interprocess/later-of-racing-records-wins", goroutines, laterSharedRecordWins},
	{"interprocess/release-while-pending", plain, sharedReleaseWhilePending},
	{"interprocess/close-at-a-shut-gate", ownStreams, sharedCloseAtShutGate},
	{"interprocess/misuse", plain, sharedMisuse},
	{"fault/interprocess-recorder", plain, recorderFaultReachesImporter},
	{"fault/interprocess-recorders-stream", plain, streamFailureReachesImporter},
	{"fault/interprocess-importer", plain, importerFaultEndsItsWaits},
	{"cost/interprocess-waiters", plain, sharedWaitersAreCheap},
}

// exported returns a new interprocess event, and the same event on another device.
func (r *rig) exported(importer *pool.Device) (own, imported pool.Event) {
	own, err := r.device.NewEvent(pool.Interprocess)
	if errors.Is(err, errors.ErrUnsupported) && runtime.GOOS != "linux" {
		skipf("%v", err)
	}
	ok(err)
	return own, must(importer.ImportEvent(must(own.Export())))
}

func importerFollows(r *rig) {
	s := r.stream()
	own, imported := r.exported(r.another())
	done(own, imported)
	require(!imported.Recorded(), "a new event has a recording")
	for range 3 {
		gate := r.hold(s)
		ok(own.Record(s))
		equal("the stream of the recorder's mark", must(own.Mark()).Stream(), s)
		m := must(imported.Mark())
		r.stuck(imported, m, own)
		silent("Done closed", m.Done())
		gate.Open()
		receive(r, m.Done())
		done(imported, m)
		r.wait(own)
	}
}

func importerBlocksStream(r *rig) {
	importer := r.another()
	producer, consumer, work := r.stream(), r.streamOn(importer), r.work()
	own, imported := r.exported(importer)
	first := r.hold(producer)
	ok(work.Store(producer, 0, 7))
	ok(own.Record(producer))
	ok(imported.Block(consumer))
	after := must(consumer.Mark())
	r.stuck(after)
	first.Open()
	r.wait(after)
	equal("the word written before the record", work.Load(0), 7)
}

func importerIsNeverBehind(r *rig) {
	s := r.stream()
	own, imported := r.exported(r.another())
	ways := []func(){func() { ok(own.Wait(r.ctx)) }, func() { r.poll(own) }, func() { ok(s.Sync(r.ctx)) }}
	if r.Synchronize != nil {
		ways = append(ways, func() { ok(r.Synchronize(s)) })
	}
	for round := range r.size(60, 20_000) {
		ok(own.Record(s))
		ways[round%len(ways)]()
		done(imported)
	}
}

func sharedRecordingsOutOfOrder(r *rig) {
	slow, fast := r.stream(), r.stream()
	own, imported := r.exported(r.another())
	gate := r.hold(slow)
	r.apart(fast)
	ok(own.Record(slow))
	first := must(imported.Mark())
	for range r.size(20, 5000) {
		ok(own.Record(fast))
		r.wait(imported)
	}
	r.stuck(first)
	r.hold(fast)
	ok(own.Record(fast))
	gate.Open()
	r.apart(slow)
	r.wait(first)
	r.stuck(imported)
}

func importerRecords(r *rig) {
	importer := r.another()
	here, there := r.stream(), r.streamOn(importer)
	own, imported := r.exported(importer)
	third := must(r.device.ImportEvent(must(imported.Export())))
	ok(own.RecordOnce(here))
	r.wait(own, imported, third)
	gate := r.hold(there)
	ok(imported.RecordOnce(there))
	done(own, imported, third)
	ok(imported.Record(there))
	equal("the stream of the recorder's mark", must(imported.Mark()).Stream(), there)
	r.stuck(own, imported, third)
	gate.Open()
	r.wait(imported)
	done(own, third)
}

func laterSharedRecordWins(r *rig) {
	s := r.stream()
	own, imported := r.exported(r.another())
	for range r.size(20, 2000) {
		var gate pool.Gate
		r.together(3, func(i int) {
			if i == 0 {
				gate = r.hold(s)
			}
			ok(own.Record(s))
		})
		pending(imported, own)
		gate.Open()
		r.wait(own)
		done(imported)
	}
}

func sharedReleaseWhilePending(r *rig) {
	s, importer := r.stream(), r.another()
	own, imported := r.exported(importer)
	handle := must(own.Export())
	gate := r.hold(s)
	ok(own.Record(s))
	kept := must(importer.ImportEvent(handle))
	marks := []point{must(imported.Mark()), must(own.Mark()), kept}
	ok(imported.Release())
	ok(own.Release())
	is("Query after Release", errOf(imported.Query()), pool.ErrReleased)
	is("Export after Release", errOf(own.Export()), pool.ErrReleased)
	is("ImportEvent after Release", errOf(importer.ImportEvent(handle)), pool.ErrInvalidHandle, pool.ErrPeerGone)
	r.stuck(marks...)
	gate.Open()
	r.wait(marks...)
}

func sharedCloseAtShutGate(r *rig) {
	s := r.stream()
	own, imported := r.exported(r.another())
	ok(own.Record(s))
	finished := must(imported.Mark())
	r.wait(own)
	r.hold(s)
	ok(own.Record(s))
	ok(r.device.Close())
	r.fails([]error{pool.ErrClosed}, imported, own)
	done(finished)
	ok(own.Release())
}

func sharedMisuse(r *rig) {
	s, importer := r.stream(), r.another()
	own, imported := r.exported(importer)
	handle := must(own.Export())
	is("Export of a plain event", errOf(r.event(0).Export()), pool.ErrInvalidFlags)
	is("Export of the zero event", errOf(pool.Event{}.Export()), pool.ErrReleased)
	is("Record on the exporter's stream", imported.Record(s), pool.ErrWrongDevice)
	is("an External record", own.Record(s, pool.External), pool.ErrInvalidFlags)
	is("Elapsed", errOf(imported.Elapsed(imported)), pool.ErrNoTiming)
	is("a handle with a tail", errOf(importer.ImportEvent(append(slices.Clone(handle), 0))), pool.ErrInvalidHandle)
	for i := range handle {
		spoiled := slices.Clone(handle)
		spoiled[i] ^= 1
		is("a spoiled handle", errOf(importer.ImportEvent(spoiled)), pool.ErrInvalidHandle)
		is("a short handle", errOf(importer.ImportEvent(handle[:i])), pool.ErrInvalidHandle)
	}
	if peer := r.peer(); peer.Info().Vendor != r.device.Info().Vendor {
		is("another vendor's handle", errOf(peer.ImportEvent(handle)), pool.ErrInvalidHandle, pool.ErrWrongDevice)
	}

	unbound := must(pool.NewEvent(pool.Interprocess))
	is("Export without a device", errOf(unbound.Export()), pool.ErrNotRecorded)
	ok(unbound.Record(s))
	r.wait(must(importer.ImportEvent(must(unbound.Export()))))

	ok(s.Close())
	is("Record on a closed stream", own.Record(s), pool.ErrClosed)
	require(!imported.Recorded(), "a refused record left a recording")
	ok(importer.Close())
	is("ImportEvent on a closed device", errOf(importer.ImportEvent(handle)), pool.ErrClosed)
}

func recorderFaultReachesImporter(r *rig) {
	importer := r.another()
	s, behind, fresh := r.stream(), r.streamOn(importer), r.streamOn(importer)
	own, imported := r.exported(importer)
	r.hold(s)
	ok(own.Record(s))
	failed := must(imported.Mark())
	ok(imported.Block(behind))
	after := must(behind.Mark())
	r.device.Fail(errCause)
	r.fails([]error{pool.ErrDeviceLost}, imported, failed, after, own)
	ok(importer.Err())
	ok(imported.Record(fresh))
	r.wait(imported)
	r.fails([]error{pool.ErrDeviceLost}, failed)
}

// The recorder's device stays well, and its stream fails through a mark that it awaits.
func streamFailureReachesImporter(r *rig) {
	peer := r.peer()
	s, upstream := r.stream(), r.streamOn(peer)
	own, imported := r.exported(r.another())
	r.hold(s).Open() // on a queue that has no gates, Await would hold up the host
	_, doomed := r.held(upstream)
	ok(s.Await(doomed))
	ok(own.Record(s))
	peer.Fail(errCause)
	r.fails([]error{pool.ErrDeviceLost}, imported, own)
	ok(r.device.Err())
}

func importerFaultEndsItsWaits(r *rig) {
	s, importer := r.stream(), r.another()
	own, imported := r.exported(importer)
	gate := r.hold(s)
	ok(own.Record(s))
	m := must(imported.Mark())
	silent("Done closed", m.Done())
	importer.Fail(errCause)
	receive(r, m.Done())
	gate.Open()
	r.wait(own)
	r.fails([]error{pool.ErrDeviceLost, errCause}, m, imported)
}

func sharedWaitersAreCheap(r *rig) {
	s, importer := r.stream(), r.another()
	r.wait(r.finished(s))
	before := sample()
	events := times(60, func(int) [2]pool.Event {
		own, imported := r.exported(importer)
		return [2]pool.Event{own, imported}
	})
	gate := r.hold(s)
	for _, pair := range events {
		ok(pair[0].Record(s))
	}
	threads := sample().Threads
	waits := times(len(events), func(i int) <-chan struct{} { return must(events[i][1].Mark()).Done() })
	r.sleepsWithin("waiters for imported events", 3)
	gained := sample().Threads - threads
	require(gained < len(events)/2, "waiting for %d imported events took %d threads", len(events), gained)
	for _, pair := range events {
		ok(errors.Join(pair[0].Release(), pair[1].Release()))
	}
	gate.Open()
	r.join(waits...)
	r.settles("descriptors gained", 4, func() int64 { return int64(sample().Descriptors - before.Descriptors) })
}
