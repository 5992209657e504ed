/*
 * Which marker a number names (pool/order.go, reserve.go, driver.go, lazy.go, close.go).
 *
 * Two goroutines put work of their own into a queue: one takes an exact mark
 * without a fence, and one a lazy mark. Beside them comes an exact mark with a
 * fence (PAIR), a gate after the lazy mark (HOLD), or the stream's Close. A queue
 * runs in order, so no device is needed: in the end the numbers must count up
 * along the queue, and each mark's marker must lie after its work and release
 * widely enough. From there watermark.pml takes over.
 *
 * variants: RING+PAIR RING+HOLD RING+CLOSE DRIVER+HOLD DRIVER+CLOSE
 * faults: RING+PAIR: FLOOR_IGNORED LAZY_LEAVES_FLOOR WEAKER_SHARED
 * faults: RING+HOLD: LAZY_NOT_WIDENED HOLD_WITHOUT_FLUSH
 * faults: DRIVER+CLOSE: NUMBERED_AFTER_CALL LAZY_AFTER_CLOSE
 */

#define NONE 0
#define SYSTEM 1

/* The order word is these bits together. Without a ring, floor only counts. */
typedef Order { byte issued; byte floor; bit scope; bit owed; bit closed };
Order order;
#define UNCHANGED (order.issued == word.issued && order.floor == word.floor && order.scope == word.scope && \
	order.owed == word.owed && order.closed == word.closed)

byte position; /* the write index */
bool submitMu;

/* What the queue holds: for each number, the end of its marker and the scope. */
byte markerEnd[6];
bit markerScope[6];
byte published; /* slots */

/* What each goroutine was given: a number, for the work before an index. */
byte markSeq[3], markWork[3];
bit markScope[3];
byte gateSeq, lastSeq;

#define LOCALS Order word; byte seq, end, now; bit scope

/* Stream.head */
inline head() {
	atomic { word.issued = order.issued; word.floor = order.floor; word.scope = order.scope; word.owed = order.owed; word.closed = order.closed }
}

/* Dead values would only multiply the states. */
inline forget() { word.issued = 0; word.floor = 0; word.scope = 0; word.owed = 0; word.closed = 0; now = 0 }

inline number(newFloor, released) {
	order.issued++; order.floor = newFloor; order.scope = released; order.owed = 0; seq = order.issued; forget()
}

/* The caller's own packet, or launch. */
inline work(who) { atomic { position++; published++; markWork[who] = position } }

/* Why an op may not take the next number. */
#define REFUSED(ifOwed, closing) (word.closed && !closing || !word.owed && ifOwed)
#ifdef LAZY_NOT_WIDENED
#define TOO_WEAK false
#else
#define TOO_WEAK (word.owed && scope != SYSTEM)
#endif
#ifdef FLOOR_IGNORED
#define OVERTAKEN false
#else
#define OVERTAKEN (word.floor > end)
#endif

#ifdef RING
/*
 * Stream.persist, reserve and number. It leaves the number in seq, or zero.
 * submitOne is a first round that may skip vet, since number checks the same bits.
 */
inline submit(ifOwed, closing, bare) {
	seq = 0;
	do
	:: atomic { position++; end = position }; /* Reserve */
		do
		:: head();
			if
			:: atomic { REFUSED(ifOwed, closing) || TOO_WEAK || OVERTAKEN; published++; end = 0; forget() }; /* Cancel */
				break
			:: else ->
				if
				:: atomic { UNCHANGED; number(end, scope | (word.floor == end - 1 && !word.owed && bare && word.scope)) };
					atomic { published++; markerEnd[seq] = end; markerScope[seq] = scope; end = 0 };
					break
				:: atomic { !UNCHANGED; forget() }
				fi
			fi
		od;
		atomic { /* Stream.vet */
			if
			:: seq != 0 || order.closed && !closing || !order.owed && ifOwed -> break
			:: else -> scope = scope | order.owed
			fi
		}
	od
}
#else
inline call(n) { atomic { position++; published++; markerEnd[n] = position; markerScope[n] = scope } }

/* Stream.submit and account. It leaves the number in seq, or zero. */
inline submit(ifOwed, closing, bare) {
	atomic { !submitMu; submitMu = true; seq = 0 };
	do
	:: head();
		if
		:: REFUSED(ifOwed, closing) -> break
		:: !REFUSED(ifOwed, closing) && TOO_WEAK -> scope = SYSTEM
		:: else ->
#ifdef NUMBERED_AFTER_CALL
			call(order.issued + 1);
			atomic { number(word.floor + 1, scope) };
			break
#else
			if
			:: atomic { UNCHANGED; number(word.floor + 1, scope) };
				call(seq);
				break
			:: atomic { !UNCHANGED; forget() }
			fi
#endif
		fi
	od;
	submitMu = false
}
#endif

#ifdef WEAKER_SHARED
#define WIDE_ENOUGH true
#else
#define WIDE_ENOUGH (word.scope >= scope)
#endif

/* Stream.record, with lastMarker */
proctype exact(byte who; bit wanted) {
	LOCALS;
	if
	:: work(who)
	:: markWork[who] = markWork[2] /* it covers what another goroutine has submitted */
	fi;
	atomic { scope = wanted; markScope[who] = wanted };
#ifdef RING
	head();
	atomic { seq = (!word.closed && !word.owed && WIDE_ENOUGH && word.floor == position -> word.issued : 0); forget() };
#endif
	if
	:: seq == 0 -> submit(false, false, true)
	:: else
	fi;
	markSeq[who] = seq
}

/* Stream.LazyMark, then Stream.Hold */
proctype lazy() {
	LOCALS;
	work(2);
	do
	:: head();
#ifdef RING
		now = position;
		if
		:: !word.closed && !word.owed && word.floor == now && word.scope == SYSTEM -> seq = word.issued; break
		:: else
		fi;
#endif
#if !defined(RING) || defined(LAZY_LEAVES_FLOOR)
		now = word.floor;
#endif
		if
#ifndef LAZY_AFTER_CLOSE
		:: word.closed -> break
#endif
		:: else ->
			if
			:: atomic { UNCHANGED; order.owed = 1; order.floor = now; seq = word.issued + 1 }; break
			:: atomic { !UNCHANGED; forget() }
			fi
		fi
	od;
	atomic { markSeq[2] = seq; markScope[2] = SYSTEM; forget() };
#ifdef HOLD
#ifndef HOLD_WITHOUT_FLUSH
	/* Stream.flush. Where it only waits for a call under way, the gate's own submit does the same. */
	if
	:: order.owed -> scope = SYSTEM; submit(true, false, true)
	:: else
	fi;
#endif
	scope = NONE;
	submit(false, false, false);
	gateSeq = seq
#endif
}

/* Stream.refuseWork and sendLastMarker */
proctype closer() {
	LOCALS;
	order.closed = 1;
#ifdef RING
	head();
	now = !word.owed && word.floor == position && (word.issued == 0 || word.scope == SYSTEM);
#endif
	if
	:: !now -> scope = SYSTEM; submit(false, true, true)
	:: else
	fi;
	lastSeq = order.issued
}

init {
	byte i, n;
	bool released;
	atomic {
		run exact(0, NONE);
		run lazy();
#if defined(PAIR)
		run exact(1, SYSTEM)
#elif defined(CLOSE)
		run closer()
#endif
	};
	atomic {
		_nr_pr == 1;
		assert(published == position); /* no hole stops the queue */
		for (n : 1 .. order.issued) { assert(markerEnd[n] > markerEnd[n - 1]) };
		for (i : 0 .. 2) {
			if
			:: markSeq[i] > order.issued -> assert(markSeq[i] == order.issued + 1 && order.owed && !order.closed)
			:: markSeq[i] != 0 && markSeq[i] <= order.issued ->
				released = false;
				for (n : 1 .. markSeq[i]) { released = released || markerEnd[n] > markWork[i] && markerScope[n] >= markScope[i] };
				assert(released)
			:: else
			fi
		};
#ifdef HOLD
		assert(markSeq[2] < gateSeq)
#elif defined(CLOSE)
		assert(lastSeq == order.issued) /* Close waits for every number */
#endif
	}
}
