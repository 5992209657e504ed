/*
 * Sleep against wake on one timeline (pool/waiters.go, sleep.go, and settle in progress.go).
 *
 * Two goroutines sleep, for markers 1 and 2, each with a signal of its own. The
 * queue has a WATCHER that sleeps in the driver, or INTERRUPTS. Beside them a
 * query advances the watermark (QUERY), the first sleeper's context ends (CANCEL),
 * the stream fails (FAIL), or a THIRD sleeps for marker 1. Marker 2 may stand behind
 * a gate that opens only when the first sleeper has returned. There is no keeper to
 * cover for a lost wake-up, which thus shows as a goroutine that never ends.
 *
 * variants: WATCHER+QUERY WATCHER+CANCEL WATCHER+FAIL INTERRUPTS+QUERY INTERRUPTS+CANCEL INTERRUPTS+THIRD
 * faults: WATCHER+QUERY: NO_OVERTAKING NO_SECOND_LOOK
 * faults: WATCHER+FAIL: SEAL_WAKES_NOBODY
 * faults: INTERRUPTS+QUERY: NO_LOOK_AFTER_ENLISTING SETTLED_ONCE
 * faults: INTERRUPTS+CANCEL: NOTICE_NOT_DRAINED
 * faults: INTERRUPTS+THIRD: FINISHED_NUMBER_WANTED
 */

byte watermark;
bool sealed; /* in one word with the watermark */
byte wanted;

bool mu;
bool listed[4]; /* the heap, by sleeper */
byte target;

bool woken[4]; /* each sleeper's channel */
bool wakeToken; /* Sleeper.Wake */
byte finished;
bool cancelled, returned;

#define SEQ(who) (who == 2 -> 2 : 1)
#define LOWEST (listed[1] -> 1 : (listed[3] -> 3 : (listed[2] -> 2 : 0)))
#define HAS_OUTCOME(seq) (seq <= watermark || sealed)
#define LOCK atomic { !mu; mu = true }

inline notify() { head = LOWEST; listed[head] = false; assert(!woken[head]); woken[head] = true; head = 0 }

/* timeline.wakeLocked */
inline wakeLocked() {
	do
	:: atomic { !listed[1] && !listed[2] && !listed[3]; wanted = 0 }; break
#ifndef FINISHED_NUMBER_WANTED
	:: atomic { LOWEST != 0 && HAS_OUTCOME(SEQ(LOWEST)); notify() }
	:: LOWEST != 0 && !HAS_OUTCOME(SEQ(LOWEST)) ->
#else
	:: LOWEST != 0 ->
#endif
		wanted = SEQ(LOWEST);
		if
#ifndef NO_SECOND_LOOK
		:: atomic { HAS_OUTCOME(SEQ(LOWEST)); notify() }
#endif
		:: else -> break
		fi
	od
}

inline wakeWaiters() { LOCK; wakeLocked(); mu = false }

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
		/*
		 * Sleeper.Sleep; an eager watcher's spin only adds polls. A round that can change
		 * nothing is left out, so that a watcher that would go round for ever stands still.
		 */
		if
		:: atomic { wakeToken; wakeToken = false }
		:: finished >= seq && (!HAS_OUTCOME(seq) || wanted != seq)
		fi;
		poll(seq);
		seq = 0
	od
}

/* timeline.sleepAlone */
proctype sleeper(byte who) {
	byte head, seq = SEQ(who);
	bool pending, overtakes, forNobody;
	/* timeline.enlist */
	atomic { LOCK; listed[who] = true };
	wakeLocked();
	atomic {
		pending = listed[who];
#ifndef NO_OVERTAKING
		overtakes = pending && seq < target;
#endif
#ifdef WATCHER
		if
		:: pending && target == 0 -> target = seq; run watcher()
		:: else
		fi;
#endif
		mu = false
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
	:: atomic { woken[who]; woken[who] = false; assert(HAS_OUTCOME(seq)) }
	:: cancelled && who == 1 ->
		/* timeline.dismiss */
		LOCK;
		if
		:: atomic { listed[who]; listed[who] = false };
			wakeLocked();
			atomic { forNobody = target != 0 && LOWEST == 0; mu = false };
			atomic { wakeToken = wakeToken || forNobody; forNobody = false }
		:: else ->
			mu = false;
#ifndef NOTICE_NOT_DRAINED
			atomic { woken[who]; woken[who] = false }
#endif
		fi
	fi;
	atomic {
		assert(!woken[who] && !listed[who]); /* it goes back to the pool clean */
		returned = returned || who == 1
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
	:: skip; poll(1)
	:: skip; poll(2)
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
#ifdef THIRD
		run sleeper(3);
#else
		run other();
#endif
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
