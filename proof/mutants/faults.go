package main

import "slices"

var (
	ringTests  = suite{pkg: "./ring"}
	everything = []suite{ringTests, {pkg: "./pool"}, {pkg: "."}, {pkg: "./proof"}, {pkg: "./queue"}}
)

func core(tests string) suite { return suite{pkg: "./pool", run: tests} }

func onCPU(cases string) suite { return suite{pkg: ".", run: "Conformance/cpu/.*/" + cases} }

func adapter(tests string) suite { return suite{pkg: "./queue", run: tests} }

func raced(s suite) suite {
	s.race = true
	return s
}

func allFaults() []fault {
	return slices.Concat(ringFaults, numberingFaults, signalFaults, endingFaults, wakingFaults, eventFaults, adapterFaults)
}

var ringFaults = []fault{
	{"a free list's removal keeps the cycle", "ring/freelist.go",
		"stamp.Next(link(node.link.Load()).below())", "NewStamp(stamp.Cycle(), link(node.link.Load()).below())", ringTests},
	{"trimming drops a chunk with a live node", "ring/slab.go", "size == s.usable(number) &&", "", ringTests},
	{"the window ignores the cycle", "ring/window.go", "; stamp.In(seq) {", "; stamp != 0 {", ringTests},
	{"a taker ignores the cycle", "ring/window.go", "Stamp(stamp).In(seq) &&", "", ringTests},
}

var numberingFaults = []fault{
	{"an overtaken reservation is numbered", "pool/reserve.go", "floor > end ||", "", core("OvertakenReservation")},
	{"a lazy mark takes the last number", "pool/lazy.go", "s.mark(issued+1, 0)", "s.mark(issued, 0)", core("ALazyMarkIsNotCovered")},
	{"a lazy mark leaves the floor alone", "pool/lazy.go", "next = next.withFloor(position)", "", core("ALazyMarkIsNotCovered")},
	{"a weaker marker is shared", "pool/order.go", "&& o.scope() >= scope", "", core("Sharing")},
	{"a marker is shared past later work", "pool/order.go", "&& o.endsAt(position) &&", "&& position > 0 &&", core("Sharing")},
	{"a lazy mark shares a weaker marker", "pool/lazy.go", "word.covers(position, ScopeSystem)", "word.covers(position, ScopeNone)", onCPU("weak")},
	{"a lazy mark's marker keeps a narrow scope", "pool/reserve.go", "forbidden: orderClosed | orderOwed", "forbidden: orderClosed", core("Sharing")},
	{"a driver's marker for lazy marks keeps a narrow scope", "pool/submit.go", "&& r.need.Scope != ScopeSystem", "&& r.need.Scope > ScopeSystem", core("Sharing")},
	{"a call holds up earlier lazy marks", "pool/reserve.go", "call != nil && word&orderOwed != 0 ||", "", core("NumberOfALazyMark")},
	{"a failed call leaves a gap", "pool/driver.go", "if s.sent.Load() < issued {", "if false {", core("LeavesNoGap")},
	{"a gate holds up earlier lazy marks", "pool/gate.go",
		"if !r.held {", "if false {", onCPU("lazy")},
	{"the watermark moves back", "pool/timeline.go", "case seq <= word>>1:", "case seq == word>>1:", core("MoveBack")},
}

var signalFaults = []fault{
	{"a signal is retired once it is sent", "pool/recycle.go",
		"Drain(min(s.progress(), s.sent.Load()),", "Drain(s.sent.Load(),", core("ASignal")},
	{"a pin is not checked against the watermark", "pool/ask.go", "sig != nil && s.progress() >= seq", "false", core("StaleWindowEntry")},
	{"an asker lets go of its signal", "pool/ask.go",
		"defer s.device.signals.release(sig)\n\tif sig.Value.behind", "s.device.signals.release(sig)\n\tif sig.Value.behind", core("UnderItsAsker")},
	{"a signal without a reference is retained", "pool/signal.go", "if refs == 0 {", "if refs < 0 {", core("IdleSignal")},
	{"a signal enters the window before it is recorded", "pool/driver.go",
		"seq, err = r.op.Seq, s.account(", "if r.signal != nil { s.track(r.op.Seq, r.signal, r.op.Counted); r.signal = nil }\nseq, err = r.op.Seq, s.account(", core("AReusedSignal")},
	{"a signal is inherited under its asker", "pool/inherit.go", "&& sig.Value.refs.Load() == 1", "", core("InheritedUnder")},
	{"a signal is inherited once it is sent", "pool/inherit.go", "finished := min(s.progress(), s.sent.Load())", "finished := s.sent.Load()", core("AMarkerInherits")},
	{"an inherited signal is destroyed with a reference", "pool/inherit.go", "m.release(sig) //", "_ = m.destroy(sig) //", core("CannotBeReset")},
	{"a hold ends before its marker has finished", "pool/held.go", "&& h.holds[h.first].until <= finished", "", core("OfFailedOpsComeBack")},
	{"a finished marker keeps its holds", "pool/recycle.go", "return s.dropHolds() && drained", "return drained", core("OneSweep")},
	{"a barrier holds no signal", "pool/held.go", "sig != nil && !sig.Value.kind.Snapshot", "false", core("ASignalOutlives")},
	{"a counter answers for a marker that is no count", "pool/progress.go", "|| s.window.Get(seq) != 0", "", core("CounterStandsStill")},
	{"an early answer of pending is shared", "pool/ask.go", "shared.pendingRound > came", "shared.pendingRound >= came", core("AnAnswerFromBefore")},
}

var endingFaults = []fault{
	{"a sealed watermark advances", "pool/timeline.go", "case word&sealedBit != 0:", "case false:", core("SealedWatermark")},
	{"gates are forced before the seal", "pool/fault.go", "\t\t\ts.fail(cause)\n", "s.fail(cause)\nfor _, g := range s.shutGates() { g.open() }\n", core("GatesAreForced")},
	{"a gate is opened before its guard is entered", "pool/gate.go",
		"entered := d.guard.enter()\n\tif entered {\n\t\tdefer d.guard.leave()\n\t}\n\tif !g.opened.CompareAndSwap(false, true) {\n\t\treturn\n\t}",
		"if !g.opened.CompareAndSwap(false, true) { return }\nentered := d.guard.enter()\nif entered { defer d.guard.leave() }", core("BeforeItsGuard")},
	{"a fault does not reach a queue's borrowers", "pool/twins_close.go", "lost = borrower.device.lose(d.Err(), lost)", "_ = borrower", core("OwnersFault")},
	{"a borrower's gate is forced before another is sealed", "pool/fault.go", "\t\tdevice.sealIfEnding()", "_ = device", core("SealedBefore")},
	{"a queue is freed under a borrower's call", "pool/twins_close.go", "if stuck {", "if stuck && false {", core("StuckCall")},
	{"Sync takes a lost queue for idle", "pool/sync.go", "idle && !s.failed()", "idle", adapter("FailsMeanwhile")},
	{"a call is dropped before the seal", "pool/op.go", "s.device.sealIfEnding()", "s.device.ending() != nil", core("DroppedCall")},
	{"a forced gate finishes a borrowed event", "pool/anchor.go", "case cause != nil:", "case false:", core("AForcedGate")},
	{"a failed relay opens its gate", "pool/relay.go", "if err == nil {\n\t\t\ts.relays.Dec()", "if true {\n\t\t\ts.relays.Dec()", onCPU("fault/passes")},
	{"a stream that relays is awaited natively", "pool/await.go", "other.relays.Load() > 0", "false", onCPU("fault/passes")},
	{"a close does not wait for the stream's lock", "pool/close.go", "|| !d.outwait(s.submitMu.TryLock) {\n\t\td.stuck.Store(true)\n\t\ts.desert()\n\t\treturn nil\n\t}\n\ts.submitMu.Unlock()", "{ return nil }", core("ACallUnderWay")},
	{"work that panics keeps its stream locked", "pool/driver.go", "if r.locked {", "if false {", adapter("WorkThatPanics")},
	{"the keeper parks while work is pending", "pool/keeper.go", "if d.tend() || !k.state", "if d.tend(); !k.state", core("AfterAPause")},
	{"a lazy mark fails before its seal", "pool/lazy.go", "err == nil || s.failed()", "err == nil", core("NoFaultBefore")},
	{"a long round hides a fault", "pool/trim.go", "return m.device.adapter.Check()", "return nil", core("ALongRound")},
	{"a query waits for room", "pool/driver.go", "if r.mayWait {", "if false {", core("WaitsForRoom")},
	{"a list is handed out during an append", "pool/lazy.go", "err := s.flush(false)", "err := s.flush(true)", core("NativeWaits")},
	{"the keeper looks for no fault", "pool/keeper.go", "err == nil && pending {", "false {", core("AFaultReaches")},
}

var wakingFaults = []fault{
	{"an advance misses the number that is wanted", "pool/timeline.go", "wanted <= seq", "wanted < seq", core("ComesLate")},
	{"a seal wakes nobody", "pool/timeline.go", "\t}\n\tt.wakeWaiters()\n}", "}\n}", core("SealedWatermark")},
	{"an earlier waiter leaves the watcher asleep", "pool/waiters.go", "pending && w.seq < t.target", "false", core("EarlierWaiter")},
	{"a waiter does not look after it enlists", "pool/waiters.go", "if pending {\n", "if false {\n", core("LooksForItself")},
	{"sleepers share another context", "pool/sleep.go", "&& w.ended == ended", "", core("SleepersShare")},
	{"sleepers share another mark", "pool/sleep.go", "&& w.seq == seq", "", core("SleepersShare")},
	{"a close leaves a submitter asleep at a full ring", "pool/close.go", "s.announceRoom()", "", core("AtItsFullRing")},
}

var eventFaults = []fault{
	{"a reader does not check the generation", "pool/recording.go", "state.generation.Load() != e.generation()", "false", core("AStaleRecord")},
	{"the slower of two records wins", "pool/recording.go", "old.mark.seq() >= mark.seq()", "old.mark.seq() == mark.seq()", core("OfRacingRecords")},
	{"a recording moves past the wrap of its cycle", "pool/recording.go", "later.cycle() == cycle &&", "", core("ARecordingMoves")},
	{"a recording moves to another stream", "pool/recording.go", "|| node.Value.line.Load() != mark.line", "", core("ARecordingMoves")},
	{"a recording moves back", "pool/recording.go", "&& cycle > old.cycle()", "", core("NextOwner")},
	{"an earlier owner's recording counts", "pool/event_word.go", "&& w.cycle()&1 == 0", "", core("NextOwner")},
	{"a released event keeps its stamp", "pool/event_word.go", "d.dropStamp(d.recordings.At(old.index()))", "_ = d", core("NextOwner")},
	{"a trimmed event takes its recording along", "pool/trim.go", "(*eventState).strip", "nil", core("TrimmedEvents")},
	{"a timed event does not keep its stamp", "pool/recording.go",
		"node.Value.stamp.Store(uint64(stamp.Index()))", "d.signals.release(stamp)", onCPU("elapsed")},
}

var adapterFaults = []fault{
	{"a header is stored before its body", "hw/aql/aql.go",
		"p.Extra, p.Args, p.Completion = packet.Extra, packet.Args, packet.Completion\n\tp.StoreHeader(packet.Header)",
		"p.StoreHeader(packet.Header)\np.Extra, p.Args, p.Completion = packet.Extra, packet.Args, packet.Completion", raced(onCPU("mark"))},
	{"a packet lacks the barrier bit", "queue/aql.go", "StoreHeader(header | aql.Barrier)", "StoreHeader(header)", adapter("AQL")},
	{"a wait for a count ends one early", "queue/aql.go", "AQLCounterStart - int64(count) + 1", "AQLCounterStart - int64(count) + 2", adapter("AQL")},
	{"cuda writes too high a count", "queue/cuda_queue.go", "q.counter.base+op.Seq", "q.counter.base+op.Seq+1", onFakeCUDA("counter/mark")},
	{"cuda reuses a word without a new base", "queue/cuda_words.go", "w.base = atomic.LoadUint64(w.host)", "", onFakeCUDA("counter/stream")},
	{"cuda waits for no count", "queue/cuda_queue.go", "word.base+max(wait.Count, 1)", "word.base+1", onFakeCUDA("counter/await")},
	{"the keeper asks which capture it is", "pool/capture.go", "sensor, ok := queue.(CaptureSensor); ok", "sensor, ok := queue.(CaptureSensor); ok && false", adapter("ACapturesIdentity")},
	{"a marker that is sent again may fall into a graph", "pool/driver.go", "Lazy: true, NoWait: noWait", "NoWait: noWait", adapter("CUDACaptureThatCatches")},
	{"a relay's marker may fall into a graph", "pool/relay.go", "s.record(uncaptured)", "s.record(0)", adapter("BeginsDuringACall")},
	{"a call's marker and gate are sent apart", "pool/call.go", "second.op.Place == first.end", "true", core("PartedFromItsGate")},
	{"a call lets go of the queue halfway", "pool/call.go",
		"g := &gate{stream: s, role: role}", "s.dropLocks()\ns.holdQueue()\ng := &gate{stream: s, role: role}", adapter("CallOverlapsNoKernel")},
	{"a later record ends a wait on a replay", "pool/graph_event.go", "a.heir.Store(&heir)", "_ = heir", adapter("OutlastALaterRecord")},
	{"graphs miss a record that races their first node", "pool/record.go",
		"e.publish(mark, stamp, once, s)", "e.publish(mark, stamp, once, map[bool]*Stream{true: s}[a != nil])", adapter("GraphFollows")},
	{"a record that saw no graphs can still publish", "pool/recording.go",
		"} else if replaced, err := e.replace(old.word, old.mark, stamp); replaced || err != nil {", "} else if d := e.Device(); d != nil {\nd.signals.release(stamp)", core("Republishing")},
	{"a failed hand-out fails its stream alone", "pool/lazy.go", "s.device.Fail(err)", "s.fail(err)\ns.forceGates()", core("AFailedHandOut")},
	{"a lazy mark passes the hand-out", "pool/lazy.go", "if s.exactOnly.Load() { //", "if false { //", core("RacesTheHandOut")},
	{"a gate stands before the marker that opens it", "pool/device.go", "s.listNative(true)", "", core("OnASharedQueue")},
	{"a close recycles a signal that its queue names", "pool/held.go", "h.unsent || h.until <= s.progress()", "true", core("ThatNoMarkerFollows")},
	{"a close passes a synchronous call", "pool/close.go", "s.awaitCall()", "", core("CloseWaitsForTheCall")},
	{"a watcher sleeps through an owed marker", "pool/keeper.go", "s.wake()", "", adapter("NoLazyMarker")},
	{"a marker that was sent again is not counted", "pool/driver.go", "s.describeUsage(&r.need) // one more", "//", adapter("AfterARefusedCarry/fake-cuda/default")},
	{"graphs follow a record that lost", "pool/graph_event.go", "|| once && e.Recorded()", "", adapter("GraphFollows")},
	{"a graph does not wait for a captured record", "pool/external.go", "latest.mark.captured() != nil", "false", adapter("IsAnEdge")},
	{"cuda sends a query's marker beside a stuck launch", "queue/cuda_plan.go", "MayWait: need.NoWait &&", "MayWait: a.API() == cuda.HIP && need.NoWait &&", adapter("OutlastNoLaunch/fake-cuda/native")},
	{"cuda asks whether a full stream is idle", "queue/cuda_queue.go", "!q.room.sure(0)", "false", adapter("OutlastNoLaunch/fake-cuda/native")},
	{"cuda lets a graph replay a count", "queue/cuda_queue.go", "case counted:", "case false:", adapter("CUDACaptureThatCatches")},
}

func onFakeCUDA(cases string) suite { return adapter("CUDAConformanceOnFakes/cuda/" + cases) }
