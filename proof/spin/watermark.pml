/*
 * The advance of the watermark against the seal (pool/timeline.go, progress.go, fault.go).
 *
 * Stream 0 has two markers, and the second is a GATE that the user may never open, or
 * a CALL. Stream 1 has one, which waits on the device for that. Two goroutines
 * query while the device is aborted. With CLOSE, stream 0 instead ends after its
 * first marker, and its counter goes to another stream. A mark must never be done
 * unless its work ran, and an outcome must never change.
 *
 * variants: GATE CALL CLOSE
 * faults: GATE: MOVES_BACK SEAL_IGNORED FORCED_BEFORE_SEAL CAUSE_AFTER_SEAL
 * faults: CALL: DROPPED_BEFORE_SEAL ALL_SEALED_TOO_SOON
 * faults: CLOSE: COUNTER_FREED_BEFORE_SEAL
 */

#define PENDING 0
#define DONE 1
#define FAILED 2

byte watermark[2];
bool sealed[2]; /* in one word with the watermark */
bool cause[2];
byte counter[2];
bool ending; /* Device.fault or Device.aborted */
bool allSealed, gateOpen;

/* What really happened: the last marker whose work has all run, and the outcomes that were told. */
byte ran[2];
byte told[4];
#define TOLD told[2 * stream + seq - 1]

/* timeline.seal. Its loop ends in one swap that changes only the bit. */
inline seal(s) {
#ifdef CAUSE_AFTER_SEAL
	sealed[s] = true;
	cause[s] = true
#else
	cause[s] = true;
	sealed[s] = true
#endif
}

/* Device.sealIfEnding, once it has seen the cause */
inline sealAll() {
	if
	:: !allSealed ->
#ifdef ALL_SEALED_TOO_SOON
		allSealed = true;
#endif
		seal(0);
#ifdef FORCED_BEFORE_SEAL
		gateOpen = true;
#endif
		seal(1);
		allSealed = true
	:: else
	fi
}

/* timeline.advance */
inline advance() {
	do
	:: atomic { seen = watermark[stream]; seenSealed = sealed[stream] };
		if
#ifndef SEAL_IGNORED
		:: seenSealed -> break
#endif
#ifndef MOVES_BACK
		:: !seenSealed && passed <= seen -> break
#endif
		:: else ->
			if
			:: atomic { watermark[stream] == seen && sealed[stream] == seenSealed; watermark[stream] = passed }; break
			:: else
			fi
		fi
	od
}

/* timeline.outcome */
inline outcome() {
	atomic {
		result = (seq <= watermark[stream] -> DONE : (sealed[stream] -> FAILED : PENDING));
		assert(result != DONE || seq <= ran[stream]);
		assert(result != FAILED || cause[stream]);
		assert(TOLD == PENDING || TOLD == result);
		TOLD = result;
		passed = 0; seen = 0; seenSealed = false; result = 0
	}
}

/* Mark.Query and Stream.look, on a counter in Go memory. plainlyPending is the way on which nothing advances. */
proctype query(byte stream, seq) {
	byte passed, seen, result;
	bool seenSealed;
	outcome();
	passed = counter[stream];
	if
	:: passed > watermark[stream] -> advance()
	:: else
	fi;
	outcome()
}

proctype device() {
	atomic { ran[0] = 1; counter[0] = 1 };
#if defined(CLOSE) /* Stream.close, then the counter's next owner */
end_unasked:
	watermark[0] == 1;
#ifndef COUNTER_FREED_BEFORE_SEAL
	seal(0);
#endif
	counter[0] = 0;
	counter[0] = 2;
	seal(0)
#else
#if defined(GATE)
	if
	:: gateOpen
	:: ran[0] = 2 /* the user opened it */
	fi;
#else /* Host.Run */
	if
	:: ending ->
#ifndef DROPPED_BEFORE_SEAL
		sealAll()
#endif
	:: else -> ran[0] = 2
	fi;
#endif
	counter[0] = 2;
	atomic { ran[1] = (ran[0] == 2 -> 1 : 0); counter[1] = 1 }
#endif
}

/* Device.Fail and abort */
proctype abort() {
	ending = true;
	sealAll();
	gateOpen = true
}

init {
	atomic {
		run device();
#ifndef CLOSE
		run abort();
#endif
		run query(0, 2);
		if
		:: run query(0, 1)
		:: run query(0, 2)
		:: run query(1, 1)
		fi
	}
}
