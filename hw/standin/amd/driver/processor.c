// The packet processor: one thread that serves every queue. A store to a
// doorbell cannot wake it, so it polls, less often the longer it has been idle.
#include "queue.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { SHORTEST_NAP_NS = 50 * 1000, LONGEST_NAP_NS = 4 * 1000 * 1000 };
enum { ROUNDS = 64 }; // packets that a queue may run before the doorbells are read again

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // guards the queues and hung
static struct queue *queues[MAX_QUEUES];
static unsigned queue_end; // no queue has this id or a higher one
static bool hung;

static unsigned visitors; // other threads that want the lock; the processor lets them in
static uint32_t napping;  // a futex

static void enter(void) {
  __atomic_fetch_add(&visitors, 1, __ATOMIC_ACQ_REL);
  pthread_mutex_lock(&lock);
}

static void leave(void) {
  pthread_mutex_unlock(&lock);
  __atomic_fetch_sub(&visitors, 1, __ATOMIC_ACQ_REL);
  processor_wake();
}

void processor_wake(void) {
  if (__atomic_exchange_n(&napping, 0, __ATOMIC_ACQ_REL)) syscall(SYS_futex, &napping, FUTEX_WAKE_PRIVATE, 1);
}

// Reports whether it was woken.
static bool nap(uint64_t idle_ns) {
  uint64_t ns = SHORTEST_NAP_NS + idle_ns / 8;
  struct timespec timeout = {.tv_nsec = ns < LONGEST_NAP_NS ? ns : LONGEST_NAP_NS};
  STORE(&napping, 1);
  syscall(SYS_futex, &napping, FUTEX_WAIT_PRIVATE, 1, &timeout);
  return !__atomic_exchange_n(&napping, 0, __ATOMIC_ACQ_REL);
}

// Fetches from every queue before it runs any, so that a barrier is seen before
// the signals that it waits on fall.
static bool serve_queues(bool thorough) {
  for (unsigned id = 0; id < queue_end; id++) {
    if (queues[id]) queue_fetch(queues[id], thorough);
  }
  bool progress = false;
  for (unsigned id = 0; id < queue_end && !hung; id++) {
    for (int round = 0; round < ROUNDS && queues[id] && queue_run(queues[id]); round++) progress = true;
  }
  return progress;
}

static void *serve(void *unused) {
  for (uint64_t busy_at = now_ns(), thorough_at = 0;;) {
    bool thorough = now_ns() - thorough_at >= SHORTEST_NAP_NS; // it takes a cache line from the producers
    if (thorough) thorough_at = now_ns();
    pthread_mutex_lock(&lock);
    bool progress = serve_queues(thorough);
    pthread_mutex_unlock(&lock);
    if (progress) busy_at = now_ns();
    if (progress && !LOAD(&visitors)) continue;
    uint64_t idle_ns = now_ns() - busy_at;
    if (idle_ns < settings.spin_ns) {
      sched_yield();
    } else if (nap(idle_ns)) {
      busy_at = now_ns();
    }
  }
  return NULL;
}

// The thread takes no signals, as hardware takes none.
static void start(void) {
  pthread_attr_t attributes;
  sigset_t all;
  sigfillset(&all);
  pthread_attr_init(&attributes);
  pthread_attr_setsigmask_np(&attributes, &all);
  pthread_t thread;
  if (pthread_create(&thread, &attributes, serve, NULL)) fail("cannot start the packet processor");
  pthread_setname_np(thread, "amd-stand-in");
  pthread_attr_destroy(&attributes);
}

int processor_add_queue(struct kfd_ioctl_create_queue_args *args) {
  if (args->queue_type != KFD_IOC_QUEUE_TYPE_COMPUTE_AQL) return EINVAL; // the GPU has no copy engine
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start);
  enter();
  unsigned id = 0;
  while (id < MAX_QUEUES && queues[id]) id++;
  if (id < MAX_QUEUES) {
    queues[id] = queue_create(id, args);
    if (id >= queue_end) queue_end = id + 1;
    args->queue_id = id;
    args->doorbell_offset = doorbell_offset(id);
  }
  leave();
  return id < MAX_QUEUES ? 0 : ENOMEM;
}

static struct queue *find(uint32_t id) {
  if (id >= MAX_QUEUES || !queues[id]) fail("queue %u does not exist", id);
  return queues[id];
}

int processor_update_queue(const struct kfd_ioctl_update_queue_args *args) {
  enter();
  find(args->queue_id)->suspended = args->queue_percentage == 0;
  leave();
  return 0;
}

int processor_remove_queue(uint32_t id) {
  enter();
  queue_destroy(find(id));
  queues[id] = NULL;
  while (queue_end && !queues[queue_end - 1]) queue_end--;
  leave();
  return 0;
}

// For tests: while hung, the GPU finishes nothing and reports nothing. Every
// packet that was rung before the call has been fetched when it returns.
EXPORT void standin_hang(bool hang) {
  enter();
  hung = true;
  serve_queues(true);
  hung = hang;
  leave();
}
