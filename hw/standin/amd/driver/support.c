// Settings, clocks and reports.
#include "driver.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { EXIT_MISUSE = 70 };

struct settings settings;

static const char *setting(const char *name, const char *fallback) {
  const char *value = getenv(name);
  return value && *value ? value : fallback;
}

__attribute__((constructor)) static void read_settings(void) {
  settings.topology = setting("TIDEMARK_AMD_TOPOLOGY", "");
  settings.isa = setting("TIDEMARK_AMD_ISA", "");
  settings.barrier_value = !strcmp(settings.isa, "gfx90a") || !strcmp(settings.isa, "gfx942");
  settings.for_hip = *setting("TIDEMARK_HIP_INCLUDE", "");
  settings.interrupts = atoi(setting("TIDEMARK_AMD_INTERRUPTS", "4096"));
  settings.spin_ns = 1000ull * atoi(setting("TIDEMARK_AMD_SPIN_US", "100"));
  settings.trace = atoi(setting("TIDEMARK_AMD_TRACE", "0"));
}

uint64_t now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000ull + now.tv_nsec;
}

// The GPU's clock has its own rate and epoch, so a stamp that skips conversion shows.
uint64_t gpu_ticks(uint64_t ns) { return ns / (1000000000 / GPU_CLOCK_HZ) + (1ull << 40); }

static void report(const char *format, va_list args) {
  char line[512];
  vsnprintf(line, sizeof line, format, args);
  fprintf(stderr, "amd stand-in: %s\n", line);
}

void trace(const char *format, ...) {
  if (!settings.trace) return;
  va_list args;
  va_start(args, format);
  report(format, args);
  va_end(args);
}

// Ends the process, so that no test can overlook a misuse.
void fail(const char *format, ...) {
  va_list args;
  va_start(args, format);
  report(format, args);
  va_end(args);
  _exit(EXIT_MISUSE);
}
