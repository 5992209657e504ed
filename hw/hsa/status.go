package hsa

import "fmt"

// A Status is an hsa_status_t. Every error of a call wraps one.
type Status uint32

// The statuses that callers tell apart.
const (
	Success              Status = 0
	ErrGeneric           Status = 0x1000
	ErrInvalidArgument   Status = 0x1001
	ErrOutOfResources    Status = 0x1008
	ErrException         Status = 0x1016
	ErrFatal             Status = 0x1026
	ErrApertureViolation Status = 41
)

var statusNames = map[Status]string{
	ErrGeneric:           "HSA_STATUS_ERROR",
	ErrInvalidArgument:   "HSA_STATUS_ERROR_INVALID_ARGUMENT",
	0x1002:               "HSA_STATUS_ERROR_INVALID_QUEUE_CREATION",
	0x1003:               "HSA_STATUS_ERROR_INVALID_ALLOCATION",
	0x1004:               "HSA_STATUS_ERROR_INVALID_AGENT",
	0x1006:               "HSA_STATUS_ERROR_INVALID_SIGNAL",
	0x1007:               "HSA_STATUS_ERROR_INVALID_QUEUE",
	ErrOutOfResources:    "HSA_STATUS_ERROR_OUT_OF_RESOURCES",
	0x1009:               "HSA_STATUS_ERROR_INVALID_PACKET_FORMAT",
	0x100b:               "HSA_STATUS_ERROR_NOT_INITIALIZED",
	0x100d:               "HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS",
	0x100f:               "HSA_STATUS_ERROR_INVALID_ISA",
	0x1010:               "HSA_STATUS_ERROR_INVALID_CODE_OBJECT",
	ErrException:         "HSA_STATUS_ERROR_EXCEPTION",
	ErrFatal:             "HSA_STATUS_ERROR_FATAL",
	ErrApertureViolation: "HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION",
	42:                   "HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION",
	43:                   "HSA_STATUS_ERROR_MEMORY_FAULT",
}

func (s Status) Error() string {
	if name, ok := statusNames[s]; ok {
		return name
	}
	return fmt.Sprintf("HSA status %#x", uint32(s))
}
