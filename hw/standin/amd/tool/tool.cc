// An HSA tool library, which ROCr loads as it would a profiler. It counts the
// calls that a program makes, fails or stalls one on request, and marks destroyed
// signals so that the stand-in driver notices a packet that still names one. It is
// C++ because ROCr's table of functions is.
#define AMD_INTERNAL_BUILD // makes hsa_api_trace.h look for its neighbours beside it
#include <hsa/amd_hsa_signal.h>
#include <hsa/hsa_api_trace.h>

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <type_traits>

#define EXPORT extern "C" __attribute__((visibility("default")))

namespace {

std::atomic<int64_t> calls, live_objects;
std::atomic<int64_t> countdown; // the fallible call that takes this from 1 to 0 fails
std::atomic<const char *> failed_call;
std::atomic<bool> creation_hangs;
std::atomic<int> hanging_creations;
std::atomic<int> wakeups_to_lose;
std::atomic<int64_t> destructions; // of queues
CoreApiTable core; // ROCr's own functions
AmdExtTable extension;

bool must_fail(const char *name) {
  if (countdown.load() <= 0 || countdown.fetch_sub(1) != 1) return false;
  failed_call = name;
  return true;
}

// Counts the calls of one entry of the table, and fails them if they return a status.
template <int line, typename Result, typename... Args> void watch(Result (*&entry)(Args...), const char *entry_name) {
  static Result (*const next)(Args...) = entry;
  static const char *const name = entry_name;
  entry = [](Args... args) -> Result {
    calls++;
    if constexpr (std::is_same_v<Result, hsa_status_t>) {
      if (must_fail(name)) return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
    }
    return next(args...);
  };
}
#define WATCH(table, name) watch<__LINE__>(table->name##_fn, #name)

hsa_status_t created(hsa_status_t status) {
  live_objects += status == HSA_STATUS_SUCCESS;
  return status;
}

// A destruction that is made to fail still frees, since a caller cannot retry it.
hsa_status_t destroyed(hsa_status_t status, const char *name) {
  calls++;
  live_objects--;
  return must_fail(name) ? HSA_STATUS_ERROR : status;
}

hsa_status_t create_signal(hsa_signal_value_t value, uint32_t count, const hsa_agent_t *consumers, uint64_t attributes,
                           hsa_signal_t *signal) {
  hanging_creations++;
  while (creation_hangs) usleep(1000);
  hanging_creations--;
  return created(extension.hsa_amd_signal_create_fn(value, count, consumers, attributes, signal));
}

hsa_status_t destroy_signal(hsa_signal_t signal) {
  auto *kind = &reinterpret_cast<amd_signal_t *>(signal.handle)->kind;
  if (__atomic_exchange_n(kind, AMD_SIGNAL_KIND_INVALID, __ATOMIC_ACQ_REL) != AMD_SIGNAL_KIND_USER) {
    fprintf(stderr, "amd stand-in: signal %#lx was destroyed twice\n", signal.handle);
    abort();
  }
  return destroyed(core.hsa_signal_destroy_fn(signal), "hsa_signal_destroy");
}

hsa_status_t create_queue(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                          void (*on_error)(hsa_status_t, hsa_queue_t *, void *), void *data, uint32_t private_size,
                          uint32_t group_size, hsa_queue_t **queue) {
  const char *doorbell = getenv("TIDEMARK_AMD_DOORBELL");
  auto create = doorbell && !strcmp(doorbell, "intercept") ? extension.hsa_amd_queue_intercept_create_fn : core.hsa_queue_create_fn;
  return created(create(agent, size, type, on_error, data, private_size, group_size, queue));
}

// A destruction that has lost its wake-up sleeps until the next one begins, as ROCr's does.
hsa_status_t destroy_queue(hsa_queue_t *queue) {
  const int64_t turn = ++destructions;
  if (wakeups_to_lose.load() > 0 && wakeups_to_lose-- > 0) {
    while (destructions == turn) usleep(1000);
  }
  return destroyed(core.hsa_queue_destroy_fn(queue), "hsa_queue_destroy");
}

} // namespace

EXPORT bool OnLoad(HsaApiTable *table, uint64_t, uint64_t, const char *const *) {
  core = *table->core_;
  extension = *table->amd_ext_;
  table->amd_ext_->hsa_amd_signal_create_fn = create_signal;
  table->core_->hsa_signal_destroy_fn = destroy_signal;
  table->core_->hsa_queue_create_fn = create_queue;
  table->core_->hsa_queue_destroy_fn = destroy_queue;

  WATCH(table->core_, hsa_system_get_info);
  WATCH(table->core_, hsa_iterate_agents);
  WATCH(table->core_, hsa_agent_get_info);
  WATCH(table->core_, hsa_signal_store_screlease);
  WATCH(table->core_, hsa_queue_create);
  WATCH(table->core_, hsa_queue_load_read_index_scacquire);
  WATCH(table->core_, hsa_queue_load_write_index_scacquire);
  WATCH(table->core_, hsa_queue_cas_write_index_scacq_screl);
  WATCH(table->amd_ext_, hsa_amd_signal_create);
  WATCH(table->amd_ext_, hsa_amd_signal_wait_any);
  WATCH(table->amd_ext_, hsa_amd_profiling_set_profiler_enabled);
  WATCH(table->amd_ext_, hsa_amd_queue_set_priority);
  WATCH(table->amd_ext_, hsa_amd_register_system_event_handler);
#if HSA_AMD_INTERFACE_VERSION_MINOR >= 6
  WATCH(table->amd_ext_, hsa_amd_queue_get_info);
#endif
  return true;
}

EXPORT int64_t standin_calls() { return calls; }

// Signals and queues that the program has made and not destroyed.
EXPORT int64_t standin_live_objects() { return live_objects; }

// Makes the nth fallible call from now fail, or none if n is 0.
EXPORT void standin_fail_call(int64_t n) {
  failed_call = nullptr;
  countdown = n;
}

// Copies the name of the call that failed, and returns its length.
EXPORT int standin_failed_call(char *name, size_t size) { return snprintf(name, size, "%s", failed_call.load() ?: ""); }

// Makes signal creations wait, or lets them go on. Returns how many are under way.
EXPORT int standin_hang_creation(bool hang) {
  creation_hangs = hang;
  return hanging_creations;
}

// Makes the next n destructions of a queue lose their wake-up.
EXPORT void standin_lose_wakeups(int n) { wakeups_to_lose = n; }
