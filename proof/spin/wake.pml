/*
 * Sleep against wake on one timeline (pool/timeline.go, wait.go, and settle in progress.go).
 *
 * Two goroutines sleep, for markers 1 and 2, each with a signal of its own. The
 * queue has a WATCHER that sleeps in the driver, or INTERRUPTS. Beside them a
 * query advances the watermark (QUERY), the first sleeper's context ends (CANCEL),
 * or the stream fails (FAIL). Marker 2 may stand behind a gate that opens only when
 * the first sleeper has returned. There is no keeper to cover for a lost wake-up,
 * which thus shows as a goroutine that never ends.
 *
 * variants: WATCHER+QUERY WATCHER+CANCEL WATCHER+FAIL INTERRUPTS+QUERY INTERRUPTS+CANCEL
 * faults: WATCHER+QUERY: NO_OVERTAKING WANTED_STORED_LAST
 * faults: WATCHER+FAIL: SEAL_WAKES_NOBODY
 * faults: INTERRUPTS+QUERY: NO_LOOK_AFTER_ENLISTING SETTLED_ONCE
 * faults: INTERRUPTS+CANCEL: NOTICE_NOT_DRAINED
 */

byte watermark;
bool sealed; /* in one word with the watermark */
byte wanted;

bool mu;
bool listed[3]; /* the heap, by number */
byte target;

bool woken[3]; /* each sleeper's channel */
bool wakeToken; /* Sleeper.Wake */
byte finished;
bool cancelled, returned;

#define LOWEST (listed[1] -> 1 : (listed[2] -> 2 : 0))
#define HAS_OUTCOME(seq) (seq <= watermark || sealed)
#define LOCK atomic { !mu; mu = true }

inline notify() { listed[head] = false; assert(!woken[head]); woken[head] = true; head = 0 }

/* timeline.wakeLocked */
inline wakeLocked() {
	do
	:: atomic { head = LOWEST;
		if
		:: head == 0 -> wanted = 0; break
#ifndef WANTED_STORED_LAST
		:: else -> wanted = head
#else
		:: else
#endif
		fi };
		if
		:: atomic { HAS_OUTCOME(head); notify() }
		:: !HAS_OUTCOME(head) ->
#ifdef WANTED_STORED_LAST
			wanted = head;
#endif
			break
		fi
	od
}

inline unlock() { atomic { mu = false; head = 0 } }

inline wakeWaiters() { LOCK; wakeLocked(); unlock() }

/* Stream.poll and timeline.advance; watermark.pml has the loop around the swap. */
inline poll(seq) {
	if
	:: finished >= seq ->
		if
		:: atomic { !sealed && seq > watermark; watermark = seq };
			if
			:: wanted != 0 && wanted <= seq -> wakeWaiters()
			:: else
			fi
		:: else
		fi
	:: else
	fi
}

/* timeline.watch */
proctype watcher() {
	byte seq, head;
	do
	:: LOCK;
		atomic { seq = wanted; target = seq; mu = false };
		if
		:: seq == 0 -> break
		:: else
		fi;
		/* Sleeper.Sleep */
		if
		:: atomic { wakeToken; wakeToken = false }
		:: finished >= seq
		fi;
		poll(seq);
		seq = 0
	od
}

/* Mark.sleep */
proctype sleeper(byte seq) {
	byte head;
	bool pending, overtakes;
	/* timeline.enlist */
	atomic { LOCK; listed[seq] = true };
	wakeLocked();
	atomic {
		pending = listed[seq];
#ifndef NO_OVERTAKING
		overtakes = pending && seq < target;
#endif
#ifdef WATCHER
		if
		:: pending && target == 0 -> target = seq; run watcher()
		:: else
		fi;
#endif
		unlock()
	};
	if
	:: atomic { overtakes; wakeToken = true; overtakes = false }
	:: else
	fi;
#ifndef NO_LOOK_AFTER_ENLISTING
	if
	:: pending -> poll(seq)
	:: else
	fi;
#endif
	pending = false;
	if
	:: atomic { woken[seq]; woken[seq] = false; assert(HAS_OUTCOME(seq)) }
	:: cancelled && seq == 1 ->
		/* timeline.dismiss */
		LOCK;
		if
		:: atomic { listed[seq]; listed[seq] = false };
			wakeLocked();
			unlock()
		:: else ->
			unlock();
#ifndef NOTICE_NOT_DRAINED
			atomic { woken[seq]; woken[seq] = false }
#endif
		fi
	fi;
	atomic {
		assert(!woken[seq] && !listed[seq]); /* it goes back to the pool clean */
		returned = returned || seq == 1
	}
}

/* Stream.interrupt and settle */
inline interrupt() {
#ifdef INTERRUPTS
	seq = wanted;
	do
	:: seq != 0 && seq != last ->
		poll(seq);
		if
		:: watermark >= seq -> wakeWaiters()
		:: else
		fi;
#ifdef SETTLED_ONCE
		break
#else
		atomic { last = seq; seq = wanted }
#endif
	:: else -> break
	od;
#endif
	atomic { seq = 0; last = 0 }
}

proctype device() {
	byte seq, last, head;
	finished = 1;
	interrupt();
	if
	:: skip
	:: skip; returned /* the gate */
	fi;
	finished = 2;
	interrupt()
}

proctype other() {
	byte head;
#if defined(QUERY)
	if
	:: poll(1)
	:: poll(2)
	fi
#elif defined(CANCEL)
	cancelled = true
#else /* Stream.fail */
	sealed = true;
#ifndef SEAL_WAKES_NOBODY
	wakeWaiters();
#endif
	wakeToken = true
#endif
}

init {
	atomic {
		run sleeper(1);
		run sleeper(2);
		run other();
#ifdef FAIL /* a lost device may never finish anything */
		if
		:: run device()
		:: skip
		fi
#else
		run device()
#endif
	};
	atomic { _nr_pr == 1; assert(wanted == 0 && target == 0) }
}
