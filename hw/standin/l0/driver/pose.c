// Poses as the drivers and devices that TIDEMARK_L0_DRIVERS names. "core:36+64,none:32" is a
// driver of generation core with two devices, whose clocks have 36 and 64 bits, and one more driver.
#include "standin.h"

#include <stdio.h>

static const struct {
  const char *name;
  ze_api_version_t version;
} generations[] = {
    [LEGACY] = {"legacy", ZE_API_VERSION_1_3}, [NONE] = {"none", ZE_API_VERSION_1_7},
    [POOL] = {"pool", ZE_API_VERSION_1_9},     [ZEX] = {"zex", ZE_API_VERSION_1_13},
    [CORE] = {"core", ZE_API_VERSION_1_15},
};

static const struct {
  const char *name;
  Generation since;
} extensions[] = {
    {ZE_FLOAT_ATOMICS_EXT_NAME, LEGACY},
    {ZE_EVENT_POOL_COUNTER_BASED_EXP_NAME, POOL},
    {"ZEX_counter_based_event", ZEX},
};

enum { TICK_NS = 52 };

static Driver drivers[8];
static uint32_t driver_count;
static Generation newest;
static bool clock_frozen;
static uint64_t frozen_ticks;

static void add_driver(char *pose) {
  const char *call = "TIDEMARK_L0_DRIVERS";
  REQUIRE(driver_count < COUNT_OF(drivers), "too many drivers");
  Driver *driver = &drivers[driver_count++];
  driver->kind = Driver_KIND;
  for (const char *name = strsep(&pose, ":"); strcmp(name, generations[driver->generation].name) != 0;)
    REQUIRE(++driver->generation <= CORE, "want legacy, none, pool, zex or core");
  if (driver->generation > newest) newest = driver->generation;
  while (pose) {
    unsigned bits = atoi(strsep(&pose, "+"));
    REQUIRE(bits >= 1 && bits <= 64, "a clock has 1 to 64 bits");
    REQUIRE(driver->device_count < COUNT_OF(driver->devices), "too many devices");
    driver->devices[driver->device_count++] = (Device){Device_KIND, driver, bits};
  }
}

__attribute__((constructor)) static void read_pose(void) {
  const char *setting = getenv("TIDEMARK_L0_DRIVERS");
  char *copy = strdup(setting ? setting : "core:36");
  for (char *rest = copy; rest;) add_driver(strsep(&rest, ","));
  free(copy);
}

// read_clock fills the bits above the valid ones with junk that changes with each reading.
uint64_t read_clock(const Device *device) {
  static uint64_t junk;
  junk += 0x9e3779b97f4a7c15;
  uint64_t ticks = clock_frozen ? frozen_ticks : now_ns() / TICK_NS;
  uint64_t valid = UINT64_MAX >> (64 - device->clock_bits);
  return (ticks & valid) | (junk & ~valid);
}

EXPORT void standin_freeze_clock(bool frozen, uint64_t ticks) {
  LOCKED;
  clock_frozen = frozen;
  frozen_ticks = ticks;
}

// enumerate applies the API's two-call convention, and returns how many items to write.
static uint32_t enumerate(uint32_t *count, const void *items, uint32_t available) {
  bool asking = *count == 0;
  if (asking || *count > available) *count = available;
  return asking || !items ? 0 : *count;
}

static ze_result_t list_drivers(uint32_t *count, ze_driver_handle_t *out) {
  for (uint32_t i = enumerate(count, out, driver_count); i-- > 0;) out[i] = (ze_driver_handle_t)&drivers[i];
  return ZE_RESULT_SUCCESS;
}

static ze_result_t init(ze_init_flags_t flags) {
  ENTER(zeInit);
  return ZE_RESULT_SUCCESS;
}

static ze_result_t init_drivers(uint32_t *count, ze_driver_handle_t *out, ze_init_driver_type_desc_t *desc) {
  ENTER(zeInitDrivers);
  return list_drivers(count, out);
}

static ze_result_t get_drivers(uint32_t *count, ze_driver_handle_t *out) {
  ENTER(zeDriverGet);
  return list_drivers(count, out);
}

static ze_result_t get_version(ze_driver_handle_t driver, ze_api_version_t *version) {
  ENTER(zeDriverGetApiVersion);
  *version = generations[AS(Driver, driver)->generation].version;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t get_driver_properties(ze_driver_handle_t driver, ze_driver_properties_t *properties) {
  ENTER(zeDriverGetProperties);
  properties->driverVersion = 1;
  properties->uuid = (ze_driver_uuid_t){{AS(Driver, driver) - drivers + 1}};
  return ZE_RESULT_SUCCESS;
}

static ze_result_t get_extensions(ze_driver_handle_t driver, uint32_t *count, ze_driver_extension_properties_t *out) {
  ENTER(zeDriverGetExtensionProperties);
  uint32_t offered = 0;
  while (offered < COUNT_OF(extensions) && extensions[offered].since <= AS(Driver, driver)->generation) offered++;
  for (uint32_t i = enumerate(count, out, offered); i-- > 0;) {
    strcpy(out[i].name, extensions[i].name);
    out[i].version = ZE_MAKE_VERSION(1, 0);
  }
  return ZE_RESULT_SUCCESS;
}

static ze_result_t get_function(ze_driver_handle_t driver, const char *name, void **function) {
  ENTER(zeDriverGetExtensionFunctionAddress);
  Generation generation = AS(Driver, driver)->generation;
  *function = NULL;
  if (generation >= ZEX && strcmp(name, "zexCounterBasedEventCreate2") == 0) *function = create_counter_event_zex;
  if (generation >= NONE && strcmp(name, "zexCommandListAppendWriteToMemory") == 0) *function = append_write_zex;
  return *function ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

static ze_result_t get_devices(ze_driver_handle_t handle, uint32_t *count, ze_device_handle_t *out) {
  ENTER(zeDeviceGet);
  Driver *driver = AS(Driver, handle);
  for (uint32_t i = enumerate(count, out, driver->device_count); i-- > 0;) out[i] = (ze_device_handle_t)&driver->devices[i];
  return ZE_RESULT_SUCCESS;
}

static ze_result_t get_device_properties(ze_device_handle_t handle, ze_device_properties_t *properties) {
  ENTER(zeDeviceGetProperties);
  Device *device = AS(Device, handle);
  properties->type = ZE_DEVICE_TYPE_GPU;
  properties->vendorId = 0x8086;
  properties->timerResolution = properties->stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2 ? 1000000000 / TICK_NS : TICK_NS;
  properties->timestampValidBits = device->clock_bits;
  properties->kernelTimestampValidBits = 24;
  properties->uuid = (ze_device_uuid_t){{device->driver - drivers + 1, device - device->driver->devices}};
  snprintf(properties->name, sizeof properties->name, "stand-in %s, %u-bit clock",
           generations[device->driver->generation].name, device->clock_bits);
  return ZE_RESULT_SUCCESS;
}

static ze_result_t get_queue_groups(ze_device_handle_t device, uint32_t *count, ze_command_queue_group_properties_t *out) {
  ENTER(zeDeviceGetCommandQueueGroupProperties);
  AS(Device, device);
  for (uint32_t i = enumerate(count, out, 2); i-- > 0;) {
    REQUIRE(out[i].stype == ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES, "wrong stype");
    out[i].flags = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY | (i == COMPUTE_GROUP ? ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE : 0);
    out[i].numQueues = 1;
  }
  return ZE_RESULT_SUCCESS;
}

static ze_result_t get_device_status(ze_device_handle_t device) {
  ENTER(zeDeviceGetStatus);
  AS(Device, device);
  return has_hung() ? ZE_RESULT_ERROR_DEVICE_LOST : ZE_RESULT_SUCCESS;
}

static ze_result_t get_clocks(ze_device_handle_t device, uint64_t *host_ns, uint64_t *ticks) {
  ENTER(zeDeviceGetGlobalTimestamps);
  LOCKED;
  *host_ns = now_ns();
  *ticks = read_clock(AS(Device, device));
  return ZE_RESULT_SUCCESS;
}

EXPORT ze_result_t zeGetGlobalProcAddrTable(ze_api_version_t version, ze_global_dditable_t *table) {
  table->pfnInit = init;
  if (generations[newest].version >= ZE_API_VERSION_1_10) table->pfnInitDrivers = init_drivers;
  return ZE_RESULT_SUCCESS;
}

EXPORT ze_result_t zeGetDriverProcAddrTable(ze_api_version_t version, ze_driver_dditable_t *table) {
  table->pfnGet = get_drivers;
  table->pfnGetApiVersion = get_version;
  table->pfnGetProperties = get_driver_properties;
  table->pfnGetExtensionProperties = get_extensions;
  table->pfnGetExtensionFunctionAddress = get_function;
  return ZE_RESULT_SUCCESS;
}

EXPORT ze_result_t zeGetDeviceProcAddrTable(ze_api_version_t version, ze_device_dditable_t *table) {
  table->pfnGet = get_devices;
  table->pfnGetProperties = get_device_properties;
  table->pfnGetCommandQueueGroupProperties = get_queue_groups;
  table->pfnGetStatus = get_device_status;
  table->pfnGetGlobalTimestamps = get_clocks;
  return ZE_RESULT_SUCCESS;
}
