// AQL queues and their packets. Only the holder of the processor's lock uses them.
#pragma once

#include "driver.h"

enum { MAX_DEPENDENCIES = 5, MAX_RUNNING = 16 };

union packet {
  uint16_t header;
  hsa_kernel_dispatch_packet_t dispatch;
  hsa_barrier_and_packet_t barrier_and;
  hsa_amd_barrier_value_packet_t barrier_value;
};

enum kind { DISPATCH, BARRIER_AND, BARRIER_VALUE, PM4 };

// A packet that has been fetched from its ring, with what the checks remember.
struct job {
  union packet packet;
  enum kind kind;
  unsigned queue;
  uint64_t index;
  uint64_t start_ns;
  // For each dependency of a barrier-AND: whether it was 0 at the fetch, and
  // how often it had been counted down to 0 by then.
  bool was_zero[MAX_DEPENDENCIES];
  uint32_t zeroings[MAX_DEPENDENCIES];
};

// Packets move through launched <= fetched <= rung.
struct queue {
  unsigned id;
  amd_queue_t *shared; // ROCr's side: indices and properties
  union packet *ring;
  uint64_t size;
  uint64_t *write_index, *doorbell;
  uint64_t launched, fetched, rung;
  bool may_have_missed; // a doorbell store, since the write index was last read
  struct job *jobs; // the fetched packets, slot for slot
  struct job running[MAX_RUNNING];
  unsigned running_count;
  int64_t *error_reason;
  uint32_t error_event;
  bool suspended, faulted;
};

// queue.c
struct queue *queue_create(unsigned id, const struct kfd_ioctl_create_queue_args *args);
void queue_destroy(struct queue *queue);
void queue_fetch(struct queue *queue, bool thorough);
bool queue_run(struct queue *queue); // reports progress

// packets.c
unsigned packet_type(uint16_t header);
void job_check(struct job *job);
enum outcome job_step(const struct job *job);
void job_complete(const struct job *job, bool stamp);
_Noreturn void job_fail(const struct job *job, const char *misuse);
