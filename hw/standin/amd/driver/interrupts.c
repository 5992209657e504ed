// KFD events, the interrupts on which ROCr's threads sleep.
#include "driver.h"

#include <errno.h>
#include <pthread.h>
#include <time.h>

// Signal events have the low ids, which are also their mailbox slots.
enum { SIGNAL_EVENTS = KFD_SIGNAL_EVENT_LIMIT, ALL_EVENTS = SIGNAL_EVENTS + 64 };

// ROCr brings the page of mailboxes, but hands them out only if it is told of one.
enum { MAILBOX_PAGE = 1 << 16 };

struct interrupt {
  bool exists, auto_reset;
  bool raised; // while nobody slept on it, or for good without auto_reset
  uint32_t type;
  unsigned sleepers;
};

struct sleeper {
  struct sleeper *next;
  struct kfd_event_data *events;
  uint32_t count;
  bool woken;
  pthread_cond_t wake;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // guards all below
static struct interrupt interrupts[ALL_EVENTS];
static struct sleeper *sleepers;
static uint64_t fault_address;

static struct interrupt *find(uint32_t id) {
  if (id >= ALL_EVENTS || !interrupts[id].exists) fail("event %u does not exist", id);
  return &interrupts[id];
}

int interrupt_create(struct kfd_ioctl_create_event_args *args) {
  uint32_t id = SIGNAL_EVENTS, end = ALL_EVENTS;
  if (args->event_type == KFD_IOC_EVENT_SIGNAL) {
    id = 1; // the driver keeps slot 0
    end = settings.interrupts < SIGNAL_EVENTS ? settings.interrupts : SIGNAL_EVENTS;
  }
  pthread_mutex_lock(&lock);
  while (id < end && interrupts[id].exists) id++;
  if (id < end) interrupts[id] = (struct interrupt){.exists = true, .auto_reset = args->auto_reset, .type = args->event_type};
  pthread_mutex_unlock(&lock);
  if (id >= end) return ENOSPC;
  args->event_id = args->event_slot_index = args->event_trigger_data = id;
  args->event_page_offset = MAILBOX_PAGE;
  return 0;
}

int interrupt_destroy(uint32_t id) {
  pthread_mutex_lock(&lock);
  find(id)->exists = false;
  pthread_mutex_unlock(&lock);
  return 0;
}

static void raise_locked(uint32_t id) {
  struct interrupt *interrupt = &interrupts[id];
  interrupt->raised = !interrupt->auto_reset || !interrupt->sleepers;
  if (!interrupt->sleepers) return;
  for (struct sleeper *sleeper = sleepers; sleeper; sleeper = sleeper->next) {
    for (uint32_t i = 0; i < sleeper->count; i++) {
      if (sleeper->events[i].event_id != id) continue;
      sleeper->woken = true;
      pthread_cond_signal(&sleeper->wake);
    }
  }
}

int interrupt_raise(uint32_t id) {
  if (id >= SIGNAL_EVENTS) return EINVAL;
  pthread_mutex_lock(&lock);
  raise_locked(id);
  pthread_mutex_unlock(&lock);
  return 0;
}

void interrupt_memory_fault(uint64_t address) {
  pthread_mutex_lock(&lock);
  fault_address = address;
  for (uint32_t id = SIGNAL_EVENTS; id < ALL_EVENTS; id++) {
    if (interrupts[id].exists && interrupts[id].type == KFD_IOC_EVENT_MEMORY) raise_locked(id);
  }
  pthread_mutex_unlock(&lock);
}

static void sleep_locked(struct sleeper *self, uint32_t timeout_ms) {
  uint64_t end = now_ns() + timeout_ms * 1000000ull;
  struct timespec deadline = {.tv_sec = end / 1000000000, .tv_nsec = end % 1000000000};
  for (uint32_t i = 0; i < self->count; i++) interrupts[self->events[i].event_id].sleepers++;
  self->next = sleepers;
  sleepers = self;

  while (!self->woken && !pthread_cond_clockwait(&self->wake, &lock, CLOCK_MONOTONIC, &deadline)) continue;

  struct sleeper **link = &sleepers;
  while (*link != self) link = &(*link)->next;
  *link = self->next;
  for (uint32_t i = 0; i < self->count; i++) interrupts[self->events[i].event_id].sleepers--;
}

int interrupt_wait(struct kfd_ioctl_wait_events_args *args) {
  if (args->wait_for_all && args->num_events > 1) return EINVAL; // ROCr never asks for it
  struct sleeper self = {
      .events = (struct kfd_event_data *)args->events_ptr,
      .count = args->num_events,
      .wake = PTHREAD_COND_INITIALIZER,
  };
  pthread_mutex_lock(&lock);
  for (uint32_t i = 0; i < self.count; i++) {
    struct interrupt *interrupt = find(self.events[i].event_id);
    if (!interrupt->raised) continue;
    interrupt->raised = !interrupt->auto_reset;
    self.woken = true;
  }
  if (!self.woken && args->timeout) sleep_locked(&self, args->timeout);
  for (uint32_t i = 0; i < self.count; i++) {
    const struct interrupt *interrupt = &interrupts[self.events[i].event_id];
    if (interrupt->type != KFD_IOC_EVENT_MEMORY || !fault_address) continue;
    self.events[i].memory_exception_data =
        (struct kfd_hsa_memory_exception_data){.failure.NotPresent = 1, .va = fault_address, .gpu_id = GPU_ID};
  }
  pthread_mutex_unlock(&lock);
  pthread_cond_destroy(&self.wake);
  args->wait_result = self.woken ? KFD_IOC_WAIT_RESULT_COMPLETE : KFD_IOC_WAIT_RESULT_TIMEOUT;
  return 0;
}
