/*
 * Sleep against wake on a full ring (submitWhenRoom in pool/reserve.go, and hw/cpu).
 *
 * Two producers send two markers each through a ring of two slots, so they sleep
 * for room, and the processor sleeps for its doorbell in between. With CLOSE the
 * processor may stop for good, as at a shut gate, and the stream is closed.
 *
 * variants: OPEN CLOSE
 * faults: OPEN: WANTED_AFTER_TRYING ASLEEP_WITHOUT_LOOKING
 * faults: CLOSE: CLOSE_ANNOUNCES_NOTHING
 */

#define SLOTS 2
#define EACH 2

byte writeIndex, readIndex, counter;
bool published[SLOTS];
bool asleep, bell; /* a channel of capacity one is a bit */
bool submitMu, roomWanted, room, closed;

mtype = { sent, noRoom, refused };

/* Stream.reserve. Numbers are positions here; numbering.pml shows that they keep the order. */
inline attempt() {
	if
	:: closed -> result = refused
	:: else ->
		if
		:: atomic { writeIndex < readIndex + SLOTS; place = writeIndex % SLOTS; writeIndex++ };
			atomic { assert(!published[place]); published[place] = true; place = 0; result = sent };
			/* Queue.Ring */
			if
			:: atomic { asleep; asleep = false }; bell = true
			:: !asleep
			fi
		:: atomic { writeIndex >= readIndex + SLOTS; result = noRoom }
		fi
	fi
}

/* Stream.submit */
active [2] proctype producer() {
	byte n, place, issued;
	mtype result;
	for (n : 1 .. EACH) {
		attempt();
		if
		:: result == noRoom -> /* Stream.submitWhenRoom */
			atomic { !submitMu; submitMu = true };
#ifndef WANTED_AFTER_TRYING
			roomWanted = true;
#endif
			do
			:: attempt();
				if
				:: result == noRoom ->
					issued = writeIndex;
					if
					:: atomic { counter < issued; issued = 0 }; /* ringBusy */
#ifdef WANTED_AFTER_TRYING
						roomWanted = true;
#endif
						atomic { room; room = false }
					:: atomic { counter >= issued; issued = 0 }
					fi
				:: else -> break
				fi
			od;
			roomWanted = false;
			submitMu = false
		:: else
		fi
	}
}

#define READY published[readIndex % SLOTS]

/* Queue.serve */
active proctype processor() {
	do
	:: READY -> /* Queue.complete */
		READY = false;
		readIndex++;
		counter++;
		if
		:: roomWanted -> room = true /* Stream.interrupt */
		:: else
		fi
	:: !READY -> /* Queue.fetch */
		asleep = true;
		if
#ifndef ASLEEP_WITHOUT_LOOKING
		:: READY
#endif
		:: else ->
end_idle:
			atomic { bell; bell = false }
		fi;
		asleep = false
#ifdef CLOSE
	:: break
#endif
	od
}

active proctype judge() {
#ifdef CLOSE /* Stream.refuseWork */
	closed = true;
#ifndef CLOSE_ANNOUNCES_NOTHING
	room = true
#endif
#else
	counter == 2 * EACH
#endif
}
