package l0

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/tidemark/tidemark/hw/internal/abitest"
)

func checkABI(t *testing.T, want map[string]int64) {
	t.Helper()
	abitest.Check(t, "TIDEMARK_L0_INCLUDE", "#include <stdbool.h>\n#include <level_zero/loader/ze_loader.h>", want)
}

// Intel's two zex descriptors are in no packaged header. The tests on its real driver cover them.
func TestConstantsMatchHeaders(t *testing.T) {
	want := map[string]int64{
		"ZE_API_VERSION_1_7":                      int64(VersionInOrderLists),
		"ZE_API_VERSION_1_15":                     int64(VersionCounterEvents),
		"ZE_COMMAND_QUEUE_FLAG_IN_ORDER":          int64(InOrder),
		"ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS":       int64(Synchronous),
		"ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS":      int64(Asynchronous),
		"ZE_COMMAND_QUEUE_PRIORITY_NORMAL":        int64(PriorityNormal),
		"ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_LOW":  int64(PriorityLow),
		"ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_HIGH": int64(PriorityHigh),
		"ZE_EVENT_SCOPE_FLAG_DEVICE":              int64(ScopeDevice),
		"ZE_EVENT_SCOPE_FLAG_HOST":                int64(ScopeHost),

		"ZE_STRUCTURE_TYPE_CONTEXT_DESC":                      int64(typeContext),
		"ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES":    int64(typeQueueGroup),
		"ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC":                int64(typeQueue),
		"ZE_STRUCTURE_TYPE_EVENT_POOL_DESC":                   int64(typeEventPool),
		"ZE_STRUCTURE_TYPE_EVENT_DESC":                        int64(typeEvent),
		"ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC":               int64(typeHostMemory),
		"ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2":             int64(typeDeviceProperties),
		"ZE_STRUCTURE_TYPE_COUNTER_BASED_EVENT_POOL_EXP_DESC": int64(typeCounterPool),
		"ZE_STRUCTURE_TYPE_INIT_DRIVER_TYPE_DESC":             int64(typeInitDrivers),
		"ZE_STRUCTURE_TYPE_EVENT_COUNTER_BASED_DESC":          int64(typeCounterEvent),

		"ZE_INIT_FLAG_GPU_ONLY":                          initGPUOnly,
		"ZE_INIT_DRIVER_TYPE_FLAG_GPU":                   driverTypeGPU,
		"ZE_DEVICE_TYPE_GPU":                             deviceTypeGPU,
		"ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE":   queueGroupCompute,
		"ZE_EVENT_POOL_FLAG_HOST_VISIBLE":                poolHostVisible,
		"ZE_EVENT_COUNTER_BASED_FLAG_IMMEDIATE":          counterImmediate,
		"ZE_EVENT_POOL_COUNTER_BASED_EXP_FLAG_IMMEDIATE": counterImmediate,
		"ZE_EVENT_COUNTER_BASED_FLAG_HOST_VISIBLE":       counterHostVisible,
		"ZEL_HANDLE_DRIVER":                              int64(handleDriver),
		"ZEL_HANDLE_COMMAND_LIST":                        int64(handleList),
		"sizeof(ze_bool_t)":                              1,

		fmt.Sprintf("__builtin_strcmp(ZE_EVENT_POOL_COUNTER_BASED_EXP_NAME, %q)", ExtensionCounterPools): 0,
	}
	for result := range resultNames {
		want[result.Error()] = int64(result)
	}
	checkABI(t, want)
}

func TestLayoutsMatchHeaders(t *testing.T) {
	cNames := map[string]string{"next": "pNext", "deviceType": "type", "timestampBits": "timestampValidBits"}
	want := map[string]int64{}
	for cType, goType := range map[string]reflect.Type{
		"ze_init_driver_type_desc_t":             reflect.TypeFor[flagsDesc](),
		"ze_context_desc_t":                      reflect.TypeFor[flagsDesc](),
		"ze_host_mem_alloc_desc_t":               reflect.TypeFor[flagsDesc](),
		"ze_event_pool_counter_based_exp_desc_t": reflect.TypeFor[flagsDesc](),
		"ze_command_queue_desc_t":                reflect.TypeFor[queueDesc](),
		"ze_event_pool_desc_t":                   reflect.TypeFor[poolDesc](),
		"ze_event_desc_t":                        reflect.TypeFor[eventDesc](),
		"ze_event_counter_based_desc_t":          reflect.TypeFor[counterEventDesc](),
		"ze_driver_extension_properties_t":       reflect.TypeFor[extensionProperties](),
		"ze_command_queue_group_properties_t":    reflect.TypeFor[queueGroupProperties](),
		"ze_device_properties_t":                 reflect.TypeFor[deviceProperties](),
	} {
		want[fmt.Sprintf("sizeof(%s)", cType)] = int64(goType.Size())
		for _, field := range reflect.VisibleFields(goType) { // a header is at offset 0, so its fields need no adjusting
			if field.Name == "_" || field.Anonymous {
				continue
			}
			name := field.Name
			if cName, ok := cNames[name]; ok {
				name = cName
			}
			want[fmt.Sprintf("offsetof(%s, %s)", cType, name)] = int64(field.Offset)
			want[fmt.Sprintf("sizeof(((%s *)0)->%s)", cType, name)] = int64(field.Type.Size())
		}
	}
	checkABI(t, want)
}

func TestFunctionsAreInHeaders(t *testing.T) {
	want := map[string]int64{}
	for _, f := range append(required, optional...) {
		want[fmt.Sprintf("sizeof(&%s)", f.Name)] = 8
	}
	checkABI(t, want)
}
