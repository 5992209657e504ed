// Runs each list on a thread of its own, which sleeps while it has nothing that it may run.
#include "standin.h"

#include <signal.h>
#include <time.h>

enum { REORDER_WINDOW = 16 };

pthread_cond_t progress = PTHREAD_COND_INITIALIZER;

// In instant mode an append runs what it can before it returns. Benchmarks of host time use
// it, so that they do not measure the waking of a thread.
static bool instant;

EXPORT void standin_set_instant(bool on) {
  LOCKED;
  instant = on;
}

uint64_t now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

uint64_t deadline_after(uint64_t timeout_ns) {
  uint64_t deadline;
  return __builtin_add_overflow(now_ns(), timeout_ns, &deadline) ? UINT64_MAX : deadline;
}

// await_progress returns false once the deadline has passed.
bool await_progress(uint64_t deadline_ns) {
  struct timespec deadline = {deadline_ns / 1000000000, deadline_ns % 1000000000};
  return pthread_cond_clockwait(&progress, &lock, CLOCK_MONOTONIC, &deadline) == 0;
}

static bool waits_are_met(const Command *command) {
  for (uint32_t i = 0; i < command->wait_count; i++)
    if (!command->waits[i]->signalled) return false;
  return true;
}

// next_command picks the latest command that may run, so that a list is as far out of order
// as it is allowed to be. It returns the link to it, or null.
static Command **next_command(List *list) {
  if (is_lost(list->context)) return NULL;
  Command **chosen = NULL, **link = &list->head;
  for (int position = 0; *link && position < REORDER_WINDOW; position++, link = &(*link)->next) {
    if ((position == 0 || !(*link)->after_earlier) && waits_are_met(*link)) chosen = link;
    if ((*link)->before_later) break;
  }
  return chosen;
}

static void discard(List *list, Command **link) {
  Command *command = *link;
  *link = command->next;
  if (!*link) list->tail = link;
  for (uint32_t i = 0; i < command->wait_count; i++) end_wait(command->waits[i]);
  if (command->signal) {
    command->signal->pending_signals--;
    release_state(command->signal);
  }
  if (command->memory) command->memory->pending_writes--;
  free(command);
}

static bool run_one(List *list) {
  Command **link = next_command(list);
  if (!link) return false;
  Command *command = *link;
  switch (command->action) {
  case NOTHING: break;
  case COPY: memcpy(command->destination, command->source, command->value); break;
  case WRITE_VALUE: atomic_store((_Atomic uint64_t *)command->destination, command->value); break;
  case WRITE_CLOCK: atomic_store((_Atomic uint64_t *)command->destination, read_clock(list->device)); break;
  }
  if (command->signal) command->signal->signalled = true;
  bool news = command->signal && command->signal->pending_waits > 0;
  discard(list, link);
  if (news || !list->head) pthread_cond_broadcast(&progress);
  return true;
}

static void *run_engine(void *argument) {
  List *list = argument;
  LOCKED;
  while (!list->stopping) {
    if (!run_one(list)) {
      pthread_cond_wait(list->head ? &progress : &list->appended, &lock);
      continue;
    }
    // The host may look between any two commands.
    pthread_mutex_unlock(&lock);
    pthread_mutex_lock(&lock);
  }
  return NULL;
}

// The thread takes no signals: the handlers of a Go program expect threads of their own.
static void start_engine(List *list) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_cond_init(&list->appended, NULL);
  if (pthread_create(&list->engine, NULL, run_engine, list) != 0) abort();
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  list->has_engine = true;
}

void submit(List *list, Command *command) {
  bool may_overtake = list->head && !command->after_earlier;
  *list->tail = command;
  list->tail = &command->next;
  while (instant && run_one(list)) continue;
  if (!list->head) return;
  if (!list->has_engine) start_engine(list);
  pthread_cond_signal(&list->appended);
  if (may_overtake) pthread_cond_broadcast(&progress);
}

// stop_engine drops the lock while the thread ends. Only a lost list still has commands.
void stop_engine(List *list) {
  while (list->head) discard(list, &list->head);
  if (!list->has_engine) return;
  list->stopping = true;
  pthread_cond_signal(&list->appended);
  pthread_cond_broadcast(&progress);
  pthread_mutex_unlock(&lock);
  pthread_join(list->engine, NULL);
  pthread_mutex_lock(&lock);
}
