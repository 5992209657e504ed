// Package proof holds the tests that go beyond single cases: random programs
// against a reference model, crowds, linearizability, a soak, and the stated limits.
//
// They are seeded and quick by default. For more:
//
//	go test ./proof -run Model -rapid.checks 10000 -rapid.seed 0
//	go test ./proof -run Crowd -crowds 1000
//	go test ./proof -run Linearizable -histories 100000
//	go test ./proof -run Soak -soak 100000000 -v
package proof
