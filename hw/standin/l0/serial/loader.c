// Goes in front of Intel's loader, under its name, for runs with its lifetime and leak checkers.
//
// The lifetime checker is not safe under threads, and a device has a goroutine in the background
// even when its user has only one. So this lets one call through at a time. The checker also
// takes a new immediate list for a closed one, until it has been reset.
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Every function that tidemark calls takes at most seven integers or pointers.
#define PARAMETERS uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f, uintptr_t g
typedef uint32_t Function(PARAMETERS);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *loader;

__attribute__((constructor)) static void load(void) {
  loader = dlopen(getenv("TIDEMARK_L0_LOADER"), RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
  if (loader) return;
  fprintf(stderr, "Level Zero stand-in: %s\n", dlerror());
  abort();
}

static uint32_t forward(const char *name, PARAMETERS) {
  pthread_mutex_lock(&lock);
  uint32_t result = ((Function *)dlsym(loader, name))(a, b, c, d, e, f, g);
  if (result == 0 && strcmp(name, "zeCommandListCreateImmediate") == 0)
    result = ((Function *)dlsym(loader, "zeCommandListReset"))(*(uintptr_t *)d, 0, 0, 0, 0, 0, 0);
  pthread_mutex_unlock(&lock);
  return result;
}

#define FORWARD(name) \
  uint32_t name(PARAMETERS) { return forward(#name, a, b, c, d, e, f, g); }

FORWARD(zelLoaderTranslateHandle)
#include "functions.h" // a FORWARD for each function of ze_api.h, made by l0.sh
