// Counts calls and injects faults into them. Tests reach the standin_ functions by dlopen.
#include "standin.h"

#include <stdio.h>

extern Call *const __start_standin_calls[], *const __stop_standin_calls[];

static pthread_cond_t unhung = PTHREAD_COND_INITIALIZER;
static atomic_uint hanging;

static void hang(Call *call) {
  LOCKED;
  hanging++;
  while (call->hangs) pthread_cond_wait(&unhung, &lock);
  hanging--;
}

ze_result_t enter(Call *call) {
  call->count++;
  if (call->hangs) hang(call);
  if (call->until_failure > 0 && call->until_failure-- == 1) return call->failure;
  return ZE_RESULT_SUCCESS;
}

void misuse(const char *call, const char *what) {
  fprintf(stderr, "Level Zero stand-in: misuse of %s: %s\n", call, what);
  abort();
}

// standin_call_name lists the entry points. It returns the length of the name, or 0 after the last.
EXPORT size_t standin_call_name(size_t call, char *name, size_t size) {
  if (__start_standin_calls + call >= __stop_standin_calls) return 0;
  return snprintf(name, size, "%s", __start_standin_calls[call]->name);
}

EXPORT uint64_t standin_call_count(size_t call) { return __start_standin_calls[call]->count; }

// standin_fail makes the nth call from now fail, or none for 0. It returns whether an earlier
// failure was still to come.
EXPORT bool standin_fail(size_t call, int64_t nth, ze_result_t failure) {
  __start_standin_calls[call]->failure = failure;
  return atomic_exchange(&__start_standin_calls[call]->until_failure, nth) > 0;
}

EXPORT void standin_hang(size_t call, bool hangs) {
  LOCKED;
  __start_standin_calls[call]->hangs = hangs;
  pthread_cond_broadcast(&unhung);
}

EXPORT unsigned standin_hanging(void) { return hanging; }
