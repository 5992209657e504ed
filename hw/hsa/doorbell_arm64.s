#include "textflag.h"

// func Ring(register *uint64, index uint64)
TEXT ·Ring(SB), NOSPLIT, $0-16
	MOVD register+0(FP), R0
	MOVD index+8(FP), R1
	DMB  $2 // OSHST: the GPU lies in the outer shareable domain
	MOVD R1, (R0)
	RET

// func Prefetch(slot *aql.Packet)
TEXT ·Prefetch(SB), NOSPLIT, $0-8
	MOVD slot+0(FP), R0
	PRFM (R0), PSTL1KEEP
	RET
