/*
 * Reuse of a signal under an asker and a waiter (pool/signal.go, ask.go, recycle.go, inherit.go, ring/window.go).
 *
 * A recorder sends three markers through two signals and a window of two slots.
 * Meanwhile one goroutine queries a mark, and another makes a second stream wait
 * for one, or is the keeper. Each statement is one atomic operation of the code.
 * A free list is one step, since its linearizability is tested on the code.
 *
 * variants: DRIVER+BARRIER DRIVER+KEEPER RING+BARRIER
 * faults: DRIVER+BARRIER: PIN_UNCHECKED RETAIN_FROM_ZERO TRACK_BEFORE_CALL BARRIER_HOLDS_NOTHING HEIR_IGNORES_REFS
 * faults: DRIVER+KEEPER: CYCLE_IGNORED ASKER_HOLDS_NOTHING DRAIN_WITHOUT_SWAP
 * faults: RING+BARRIER: NOT_RESET
 */

#define MARKERS 3
#define SIGNALS 2
#define SLOT(seq) ((seq) % 2)

mtype = { absent, idle, taken };

/* Signals have the indexes 1 and 2. */
byte refs[SIGNALS + 1];
mtype place[SIGNALS + 1] = absent;
bool shows[SIGNALS + 1]; /* what Done answers */

byte windowSeq[2], windowSignal[2]; /* one word for each slot */
bool draining;
byte drained, watermark, sent;

/* What the device knows, and the code does not. */
byte submitted, finished;
byte signalOf[MARKERS + 1], takenFor[SIGNALS + 1];
byte barrierOn; /* the signal that an unfinished barrier names */

#define NAMED(sig) (barrierOn == sig || (finished < 1 && signalOf[1] == sig) || \
	(finished < 2 && signalOf[2] == sig) || (finished < 3 && signalOf[3] == sig))

/* timeline.advance; watermark.pml has its loop. */
inline reach(seq) {
	atomic {
		assert(seq <= finished); /* no early done */
		watermark = (seq > watermark -> seq : watermark)
	}
}

/* signalManager.release */
inline release(sig) {
	if
	:: atomic { refs[sig] > 1; refs[sig]-- }
	:: atomic { refs[sig] == 1; refs[sig]-- };
		atomic { assert(place[sig] == taken); place[sig] = idle }
	:: atomic { refs[sig] == 0; assert(false) }
	fi
}

/* Stream.pin, with Window.Get and signalManager.retain */
inline pin(seq) {
#ifdef CYCLE_IGNORED
	sig = windowSignal[SLOT(seq)];
#else
	sig = (windowSeq[SLOT(seq)] == seq -> windowSignal[SLOT(seq)] : 0);
#endif
	atomic {
		if
#ifdef RETAIN_FROM_ZERO
		:: sig != 0 -> refs[sig]++
#else
		:: sig != 0 && refs[sig] > 0 -> refs[sig]++
#endif
		:: else -> sig = 0
		fi
	};
#ifndef PIN_UNCHECKED
	if
	:: sig != 0 && watermark >= seq -> release(sig); sig = 0
	:: else
	fi;
#endif
	assert(sig == 0 || takenFor[sig] == seq)
}

/* Stream.ask */
inline ask(seq) {
	pin(seq);
	if
	:: sig != 0 ->
#ifdef ASKER_HOLDS_NOTHING
		release(sig);
#endif
		atomic { assert(place[sig] == taken); done = shows[sig] };
		if
		:: done -> reach(seq)
		:: else
		fi;
#ifndef ASKER_HOLDS_NOTHING
		release(sig);
#endif
		atomic { sig = 0; done = false }
	:: else
	fi
}

/* Stream.reap and Window.Drain. A number never returns to its slot, and any later one is above last. */
#ifdef DRAIN_WITHOUT_SWAP
#define UNCHANGED true
#else
#define UNCHANGED (windowSignal[SLOT(drained)] == sig && windowSeq[SLOT(drained)] <= last)
#endif
inline reap() {
	last = watermark;
	last = (sent < last -> sent : last);
	if
	:: atomic { !draining; draining = true };
		do
		:: atomic { drained < last; drained++; sig = (windowSeq[SLOT(drained)] <= last -> windowSignal[SLOT(drained)] : 0) };
			if
			:: atomic { sig != 0 && UNCHANGED; windowSeq[SLOT(drained)] = 0; windowSignal[SLOT(drained)] = 0 };
				release(sig)
			:: sig == 0 || !UNCHANGED
			fi
		:: drained >= last -> break
		od;
		atomic { draining = false; last = 0; sig = 0 }
	:: atomic { draining; last = 0 }
	fi
}

/* One turn of Stream.inherit, with Window.Take */
#ifdef HEIR_IGNORES_REFS
#define SOLE(sig) true
#else
#define SOLE(sig) (refs[sig] == 1)
#endif
inline inherit() {
	if
	:: atomic { windowSeq[SLOT(bequeathed)] == bequeathed; sig = windowSignal[SLOT(bequeathed)];
		windowSeq[SLOT(bequeathed)] = 0; windowSignal[SLOT(bequeathed)] = 0 };
		if
		:: atomic { SOLE(sig); assert(!NAMED(sig)); mine = sig; takenFor[sig] = seq }
		:: !SOLE(sig) -> release(sig)
		fi;
		sig = 0
	:: windowSeq[SLOT(bequeathed)] != bequeathed
	fi
}

/* Stream.track */
inline track() { atomic { windowSeq[SLOT(seq)] = seq; windowSignal[SLOT(seq)] = mine } }

/* signalManager.reuse and create */
#define TAKE(sig) atomic { place[sig] != taken; assert(!NAMED(sig)); mine = sig; takenFor[sig] = seq; \
	shows[sig] = shows[sig] || place[sig] == absent && STALE; place[sig] = taken }
#ifdef DRIVER
#define STALE true /* an event that was never recorded is done */
#else
#define STALE false
#endif

#define CAN_SEND (windowSignal[SLOT(seq)] == 0 && (mine != 0 || place[1] != taken || place[2] != taken))

proctype recorder() {
	byte seq, mine, sig, last, oldest, bequeathed;
	bool done;
#ifdef RING
	sent = MARKERS;
#endif
	for (seq : 1 .. MARKERS) {
		/* Where the code would make a third signal or widen the window, this goes on recycling. */
		do
#ifdef DRIVER
		:: atomic { mine == 0 && bequeathed < watermark && bequeathed < sent; bequeathed++ };
			inherit()
#endif
		:: CAN_SEND -> break
		:: !CAN_SEND ->
			oldest = drained + 1;
			ask(oldest);
			oldest = 0;
			reap()
		od;
		if
		:: mine == 0 ->
			if
			:: TAKE(1)
			:: TAKE(2)
			fi;
#if defined(RING) && !defined(NOT_RESET)
			shows[mine] = false;
#endif
			refs[mine] = 1
		:: else
		fi;
#ifdef RING /* Stream.reserve */
		track();
		atomic { signalOf[seq] = mine; submitted = seq };
#else /* Stream.submit and account */
#ifdef TRACK_BEFORE_CALL
		track();
#endif
		atomic { signalOf[seq] = mine; submitted = seq; shows[mine] = false };
#ifndef TRACK_BEFORE_CALL
		track();
#endif
		sent = seq;
#endif
		mine = 0
	}
}

proctype device() {
	do
	:: atomic { finished < submitted; finished++; shows[signalOf[finished]] = true; signalOf[finished] = 0 }
	:: finished == MARKERS -> break
	od
}

/* Mark.Query. A lazy mark has its number before the marker is sent, so any may be asked for. */
proctype asker(byte seq) {
	byte sig;
	bool done;
	ask(seq)
}

/* Stream.gatherOne and keepWaits, then the other stream's device, then its dropHolds */
proctype barrier(byte seq) {
	byte sig;
	pin(seq);
	if
	:: sig != 0 ->
		barrierOn = sig;
#ifdef BARRIER_HOLDS_NOTHING
		release(sig);
#endif
		atomic { shows[sig]; assert(finished >= seq); barrierOn = 0 };
#ifndef BARRIER_HOLDS_NOTHING
		release(sig)
#endif
	:: else
	fi
}

/* Stream.tend, then signalManager.trim */
proctype keeper() {
	byte sig, last, newest;
	bool done;
	newest = sent;
	ask(newest);
	newest = 0;
	reap();
	if
	:: atomic { place[1] == idle && place[2] != taken; assert(!NAMED(1)); place[1] = absent; shows[1] = false }
	:: skip
	fi
}

init {
	byte sig, last;
	atomic {
		run recorder();
		run device();
		if
		:: run asker(1)
		:: run asker(3)
		fi;
#ifdef BARRIER
		run barrier(1)
#else
		run keeper()
#endif
	};
	atomic {
		_nr_pr == 1;
		reach(MARKERS);
		reap();
		assert(place[1] != taken && place[2] != taken && refs[1] + refs[2] == 0) /* no leak */
	}
}
