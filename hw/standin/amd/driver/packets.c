// What each packet must look like, and what it does.
#include "queue.h"

enum { FORMAT_PM4 = 1 }; // ROCr's own vendor packet, which flushes caches

static unsigned bits(uint16_t header, unsigned shift, unsigned width) { return header >> shift & ((1u << width) - 1); }

unsigned packet_type(uint16_t header) { return bits(header, HSA_PACKET_HEADER_TYPE, HSA_PACKET_HEADER_WIDTH_TYPE); }

void job_fail(const struct job *job, const char *misuse) {
  const uint64_t *word = (const uint64_t *)&job->packet;
  fail("queue %u, packet %lu: %s: %#lx %#lx %#lx %#lx %#lx %#lx %#lx %#lx", job->queue, job->index, misuse, word[0], word[1],
       word[2], word[3], word[4], word[5], word[6], word[7]);
}

// Returns NULL for the null signal.
static amd_signal_t *live_signal(const struct job *job, hsa_signal_t handle) {
  amd_signal_t *signal = (amd_signal_t *)handle.handle;
  if (handle.handle % AMD_SIGNAL_ALIGN_BYTES) job_fail(job, "malformed signal handle");
  if (signal && LOAD(&signal->kind) != AMD_SIGNAL_KIND_USER) job_fail(job, "names a signal that does not exist");
  return signal;
}

// A reserved word of each signal counts the times that a packet brought it to 0.
static uint32_t *zeroings(amd_signal_t *signal) { return &signal->reserved1; }

static void check_header(const struct job *job) {
  uint16_t header = job->packet.header;
  unsigned acquire = bits(header, HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE, HSA_PACKET_HEADER_WIDTH_SCACQUIRE_FENCE_SCOPE);
  unsigned release = bits(header, HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE, HSA_PACKET_HEADER_WIDTH_SCRELEASE_FENCE_SCOPE);
  unsigned reserved = header >> (HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE + HSA_PACKET_HEADER_WIDTH_SCRELEASE_FENCE_SCOPE);
  if (acquire > HSA_FENCE_SCOPE_SYSTEM || release > HSA_FENCE_SCOPE_SYSTEM || reserved) job_fail(job, "malformed header");
}

static void check_dispatch(const struct job *job) {
  const hsa_kernel_dispatch_packet_t *packet = &job->packet.dispatch;
  bool sized = packet->workgroup_size_x && packet->workgroup_size_y && packet->workgroup_size_z && packet->grid_size_x &&
               packet->grid_size_y && packet->grid_size_z;
  bool placed = packet->kernel_object && packet->kernel_object % 64 == 0 && (uintptr_t)packet->kernarg_address % 16 == 0;
  if (packet->setup < 1 || packet->setup > 3 || packet->reserved0 || !sized || !placed) job_fail(job, "malformed dispatch");
}

static void check_barrier_and(struct job *job) {
  const hsa_barrier_and_packet_t *packet = &job->packet.barrier_and;
  if (packet->reserved0 || packet->reserved1 || packet->reserved2) job_fail(job, "malformed barrier-AND");
  for (int i = 0; i < MAX_DEPENDENCIES; i++) {
    amd_signal_t *signal = live_signal(job, packet->dep_signal[i]);
    if (!signal) continue;
    job->was_zero[i] = LOAD(&signal->value) == 0;
    job->zeroings[i] = *zeroings(signal);
  }
}

static void check_barrier_value(const struct job *job) {
  const hsa_amd_barrier_value_packet_t *packet = &job->packet.barrier_value;
  if (!settings.barrier_value) job_fail(job, "barrier-value on an ISA that lacks it");
  bool reserved = packet->header.reserved || packet->reserved0 || packet->reserved1 || packet->reserved2 || packet->reserved3;
  if ((reserved && !settings.for_hip) || packet->cond > HSA_SIGNAL_CONDITION_GTE) job_fail(job, "malformed barrier-value");
  live_signal(job, packet->signal);
}

// Finds the kind of a packet that has just been fetched, and fails on a misuse.
void job_check(struct job *job) {
  unsigned type = packet_type(job->packet.header), format = job->packet.barrier_value.header.AmdFormat;
  trace("queue %u, packet %lu: header %#x, signal %#lx", job->queue, job->index, job->packet.header,
        job->packet.dispatch.completion_signal.handle);
  check_header(job);
  live_signal(job, job->packet.dispatch.completion_signal); // at the same place in every packet
  if (type == HSA_PACKET_TYPE_KERNEL_DISPATCH) {
    job->kind = DISPATCH;
    check_dispatch(job);
  } else if (type == HSA_PACKET_TYPE_BARRIER_AND) {
    job->kind = BARRIER_AND;
    check_barrier_and(job);
  } else if (type == HSA_PACKET_TYPE_VENDOR_SPECIFIC && format == HSA_AMD_PACKET_TYPE_BARRIER_VALUE) {
    job->kind = BARRIER_VALUE;
    check_barrier_value(job);
  } else if (type == HSA_PACKET_TYPE_VENDOR_SPECIFIC && format == FORMAT_PM4) {
    job->kind = PM4;
  } else {
    job_fail(job, "malformed packet type");
  }
}

static bool dependencies_met(const struct job *job) {
  bool met = true;
  for (int i = 0; i < MAX_DEPENDENCIES; i++) {
    amd_signal_t *signal = live_signal(job, job->packet.barrier_and.dep_signal[i]);
    if (!signal) continue;
    bool zero = LOAD(&signal->value) == 0;
    unsigned times_zero = job->was_zero[i] + (*zeroings(signal) - job->zeroings[i]);
    if (times_zero > zero) job_fail(job, "a signal was armed again while this barrier waited on it");
    met &= zero;
  }
  return met;
}

static bool value_met(const struct job *job) {
  const hsa_amd_barrier_value_packet_t *packet = &job->packet.barrier_value;
  const amd_signal_t *signal = live_signal(job, packet->signal);
  if (!signal) return true;
  int64_t value = LOAD(&signal->value) & packet->mask;
  switch (packet->cond) {
  case HSA_SIGNAL_CONDITION_EQ:
    return value == packet->value;
  case HSA_SIGNAL_CONDITION_NE:
    return value != packet->value;
  case HSA_SIGNAL_CONDITION_LT:
    return value < packet->value;
  default:
    return value >= packet->value;
  }
}

enum outcome job_step(const struct job *job) {
  switch (job->kind) {
  case DISPATCH:
    return kernel_step(&job->packet.dispatch, now_ns() - job->start_ns);
  case BARRIER_AND:
    return dependencies_met(job) ? FINISHED : RUNNING;
  case BARRIER_VALUE:
    return value_met(job) ? FINISHED : RUNNING;
  default:
    return FINISHED;
  }
}

void job_complete(const struct job *job, bool stamp) {
  amd_signal_t *signal = live_signal(job, job->packet.dispatch.completion_signal);
  if (!signal) return;
  if (stamp) {
    signal->start_ts = gpu_ticks(job->start_ns);
    signal->end_ts = gpu_ticks(now_ns());
  }
  // The host may destroy the signal as soon as it sees the decrement.
  bool interrupts = signal->event_mailbox_ptr;
  uint32_t event = signal->event_id;
  if (LOAD(&signal->value) == 1) ++*zeroings(signal);
  __atomic_fetch_sub(&signal->value, 1, __ATOMIC_ACQ_REL);
  if (interrupts) interrupt_raise(event);
}
