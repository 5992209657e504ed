package cuda

import "cmp"

// A Call is one function of the library: a row of the table.
type Call uint8

// The calls.
const (
	Init Call = iota
	DriverGetVersion
	DeviceGetCount
	DeviceGet
	DeviceGetName
	DeviceGetAttribute
	PrimaryCtxRetain
	PrimaryCtxRelease
	CtxCreate
	CtxDestroy
	CtxPush
	CtxPop
	CtxGetCurrent
	CtxGetDevice
	SetDevice
	CtxGetPriorityRange
	StreamCreate
	StreamDestroy
	StreamGetCtx
	StreamGetDevice
	StreamGetFlags
	StreamGetPriority
	StreamQuery
	StreamSynchronize
	StreamWaitEvent
	StreamWriteValue
	StreamWaitValue
	EventCreate
	EventDestroy
	EventRecord
	EventRecordWithFlags
	EventQuery
	EventSynchronize
	EventElapsedTime
	StreamIsCapturing
	StreamGetCaptureInfo
	ExchangeCaptureMode
	StreamBeginCapture
	StreamEndCapture
	GraphInstantiate
	GraphLaunch
	GraphDestroy
	GraphExecDestroy
	MemAlloc
	MemFree
	HostRegister
	HostUnregister
	HostGetDevicePointer
	CopyToDevice
	CopyToHost
	ModuleLoad
	ModuleUnload
	ModuleGetFunction
	LaunchKernel
	numCalls
)

// NumCalls is one more than the highest Call.
const NumCalls = numCalls

// The symbols are the versioned ones, whose meaning never changes.
var table = [numCalls]struct {
	cuda, hip string // empty where the API has no such call
	optional  bool   // some supported release lacks it
}{
	Init:                 {cuda: "cuInit", hip: "hipInit"},
	DriverGetVersion:     {cuda: "cuDriverGetVersion", hip: "hipDriverGetVersion"},
	DeviceGetCount:       {cuda: "cuDeviceGetCount", hip: "hipGetDeviceCount"},
	DeviceGet:            {cuda: "cuDeviceGet", hip: "hipDeviceGet"},
	DeviceGetName:        {cuda: "cuDeviceGetName", hip: "hipDeviceGetName"},
	DeviceGetAttribute:   {cuda: "cuDeviceGetAttribute"},
	PrimaryCtxRetain:     {cuda: "cuDevicePrimaryCtxRetain", hip: "hipDevicePrimaryCtxRetain"},
	PrimaryCtxRelease:    {cuda: "cuDevicePrimaryCtxRelease_v2", hip: "hipDevicePrimaryCtxRelease"},
	CtxCreate:            {cuda: "cuCtxCreate_v2"},
	CtxDestroy:           {cuda: "cuCtxDestroy_v2"},
	CtxPush:              {cuda: "cuCtxPushCurrent_v2"},
	CtxPop:               {cuda: "cuCtxPopCurrent_v2"},
	CtxGetCurrent:        {cuda: "cuCtxGetCurrent", hip: "hipCtxGetCurrent"},
	CtxGetDevice:         {cuda: "cuCtxGetDevice", hip: "hipGetDevice"},
	SetDevice:            {hip: "hipSetDevice"},
	CtxGetPriorityRange:  {cuda: "cuCtxGetStreamPriorityRange", hip: "hipDeviceGetStreamPriorityRange"},
	StreamCreate:         {cuda: "cuStreamCreateWithPriority", hip: "hipStreamCreateWithPriority"},
	StreamDestroy:        {cuda: "cuStreamDestroy_v2", hip: "hipStreamDestroy"},
	StreamGetCtx:         {cuda: "cuStreamGetCtx"},
	StreamGetDevice:      {hip: "hipStreamGetDevice", optional: true},
	StreamGetFlags:       {cuda: "cuStreamGetFlags", hip: "hipStreamGetFlags"},
	StreamGetPriority:    {cuda: "cuStreamGetPriority", hip: "hipStreamGetPriority"},
	StreamQuery:          {cuda: "cuStreamQuery", hip: "hipStreamQuery"},
	StreamSynchronize:    {cuda: "cuStreamSynchronize", hip: "hipStreamSynchronize"},
	StreamWaitEvent:      {cuda: "cuStreamWaitEvent", hip: "hipStreamWaitEvent"},
	StreamWriteValue:     {cuda: "cuStreamWriteValue64_v2", hip: "hipStreamWriteValue64"},
	StreamWaitValue:      {cuda: "cuStreamWaitValue64_v2", hip: "hipStreamWaitValue64"},
	EventCreate:          {cuda: "cuEventCreate", hip: "hipEventCreateWithFlags"},
	EventDestroy:         {cuda: "cuEventDestroy_v2", hip: "hipEventDestroy"},
	EventRecord:          {cuda: "cuEventRecord", hip: "hipEventRecord"},
	EventRecordWithFlags: {cuda: "cuEventRecordWithFlags", hip: "hipEventRecordWithFlags", optional: true},
	EventQuery:           {cuda: "cuEventQuery", hip: "hipEventQuery"},
	EventSynchronize:     {cuda: "cuEventSynchronize", hip: "hipEventSynchronize"},
	EventElapsedTime:     {cuda: "cuEventElapsedTime", hip: "hipEventElapsedTime"},
	StreamIsCapturing:    {cuda: "cuStreamIsCapturing", hip: "hipStreamIsCapturing"},
	StreamGetCaptureInfo: {cuda: "cuStreamGetCaptureInfo_v2", hip: "hipStreamGetCaptureInfo_v2"},
	ExchangeCaptureMode:  {cuda: "cuThreadExchangeStreamCaptureMode", hip: "hipThreadExchangeStreamCaptureMode"},
	StreamBeginCapture:   {cuda: "cuStreamBeginCapture_v2", hip: "hipStreamBeginCapture"},
	StreamEndCapture:     {cuda: "cuStreamEndCapture", hip: "hipStreamEndCapture"},
	GraphInstantiate:     {cuda: "cuGraphInstantiateWithFlags", hip: "hipGraphInstantiateWithFlags"},
	GraphLaunch:          {cuda: "cuGraphLaunch", hip: "hipGraphLaunch"},
	GraphDestroy:         {cuda: "cuGraphDestroy", hip: "hipGraphDestroy"},
	GraphExecDestroy:     {cuda: "cuGraphExecDestroy", hip: "hipGraphExecDestroy"},
	MemAlloc:             {cuda: "cuMemAlloc_v2", hip: "hipMalloc"},
	MemFree:              {cuda: "cuMemFree_v2", hip: "hipFree"},
	HostRegister:         {cuda: "cuMemHostRegister_v2", hip: "hipHostRegister"},
	HostUnregister:       {cuda: "cuMemHostUnregister", hip: "hipHostUnregister"},
	HostGetDevicePointer: {cuda: "cuMemHostGetDevicePointer_v2", hip: "hipHostGetDevicePointer"},
	CopyToDevice:         {cuda: "cuMemcpyHtoDAsync_v2", hip: "hipMemcpyHtoDAsync"},
	CopyToHost:           {cuda: "cuMemcpyDtoHAsync_v2", hip: "hipMemcpyDtoHAsync"},
	ModuleLoad:           {cuda: "cuModuleLoadData", hip: "hipModuleLoadData"},
	ModuleUnload:         {cuda: "cuModuleUnload", hip: "hipModuleUnload"},
	ModuleGetFunction:    {cuda: "cuModuleGetFunction", hip: "hipModuleGetFunction"},
	LaunchKernel:         {cuda: "cuLaunchKernel", hip: "hipModuleLaunchKernel"},
}

// Symbol is the call's name in the API's library, or "" if it has none.
func (c Call) Symbol(api API) string {
	if api == HIP {
		return table[c].hip
	}
	return table[c].cuda
}

func (c Call) String() string { return cmp.Or(table[c].cuda, table[c].hip) }
