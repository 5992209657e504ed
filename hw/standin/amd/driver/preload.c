// The libc and libdrm functions through which ROCr reaches the kernel driver.
// Calls about anything else pass through.
#include "driver.h"

#include <amdgpu.h>
#include <amdgpu_drm.h>
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

static const char *after(const char *prefix, const char *path) {
  return strncmp(path, prefix, strlen(prefix)) ? NULL : path + strlen(prefix);
}

static const char *in_topology(const char *path, char moved[PATH_MAX]) {
  const char *rest = after("/sys/devices/virtual/kfd/kfd/topology", path);
  if (!rest) return path;
  snprintf(moved, PATH_MAX, "%s%s", settings.topology, rest);
  return moved;
}

EXPORT FILE *fopen(const char *path, const char *mode) {
  char moved[PATH_MAX];
  return REAL(fopen)(in_topology(path, moved), mode);
}

EXPORT DIR *opendir(const char *path) {
  char moved[PATH_MAX];
  return REAL(opendir)(in_topology(path, moved));
}

EXPORT int open(const char *path, int flags, ...) {
  if (!strcmp(path, "/dev/kfd") || after("/dev/dri/renderD", path)) return memory_open();
  va_list args;
  va_start(args, flags);
  mode_t mode = __OPEN_NEEDS_MODE(flags) ? va_arg(args, mode_t) : 0;
  va_end(args);
  return REAL(open)(path, flags, mode);
}

EXPORT int ioctl(int fd, unsigned long request, ...) {
  va_list args;
  va_start(args, request);
  void *argument = va_arg(args, void *);
  va_end(args);
  if (_IOC_TYPE(request) != AMDKFD_IOCTL_BASE || !memory_owns(fd)) return syscall(SYS_ioctl, fd, request, argument);
  int error = kfd_ioctl(request, argument);
  if (error) errno = error;
  return error ? -1 : 0;
}

EXPORT int drmOpenRender(int minor) { return memory_open(); }

// A libdrm device handle is the descriptor that it was made from.
EXPORT int amdgpu_device_initialize(int fd, uint32_t *major, uint32_t *minor, amdgpu_device_handle *device) {
  *major = 3;
  *minor = 0;
  *device = (amdgpu_device_handle)(intptr_t)fd;
  return 0;
}

EXPORT int amdgpu_device_deinitialize(amdgpu_device_handle device) { return 0; }

EXPORT int amdgpu_device_get_fd(amdgpu_device_handle device) { return dup((intptr_t)device); }

EXPORT const char *amdgpu_get_marketing_name(amdgpu_device_handle device) { return "stand-in"; }

EXPORT int amdgpu_query_gpu_info(amdgpu_device_handle device, struct amdgpu_gpu_info *info) {
  *info = (struct amdgpu_gpu_info){.family_id = AMDGPU_FAMILY_AI, .gpu_counter_freq = GPU_CLOCK_HZ / 1000};
  return 0;
}
