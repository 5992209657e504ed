#include "textflag.h"

// func Ring(register *uint64, index uint64)
TEXT ·Ring(SB), NOSPLIT, $0-16
	MOVQ register+0(FP), AX
	MOVQ index+8(FP), BX
	SFENCE // drains write-combining buffers, for a ring in device memory
	MOVQ BX, (AX)
	RET

// func Prefetch(slot *aql.Packet)
TEXT ·Prefetch(SB), NOSPLIT, $0-8
	MOVQ slot+0(FP), AX
	BYTE $0x0f; BYTE $0x0d; BYTE $0x08 // PREFETCHW (AX), which the assembler lacks
	RET
