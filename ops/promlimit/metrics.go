package promlimit

import "github.com/prometheus/client_golang/prometheus"

var descs []*prometheus.Desc

func describe(name, help string, labels ...string) *prometheus.Desc {
	desc := prometheus.NewDesc(name, help, labels, nil)
	descs = append(descs, desc)
	return desc
}

var (
	decisions         = describe("weir_decisions_total", "Requests decided, by rule and result.", "rule", "result")
	degradedDecisions = describe("weir_degraded_decisions_total", "Requests decided without the shared store.", "rule")
	ruleScale         = describe("weir_rule_scale_ratio", "The share of an Instance rule's limits that is in force under load.", "rule")
	reloadFailures    = describe("weir_reload_failures_total", "Times that new limits could not be loaded.")
	degraded          = describe("weir_degraded", "1 while this instance decides without the shared store.")
	degradedSeconds   = describe("weir_degraded_seconds_total", "Time spent deciding without the shared store.")

	memoryKeys      = describe("weir_memory_keys", "Counters held in this process.")
	memoryBytes     = describe("weir_memory_bytes", "Memory that counters take in this process.")
	memoryMaxBytes  = describe("weir_memory_max_bytes", "The most memory that counters may take in this process.")
	memoryEvictions = describe("weir_memory_evictions_total", "Counters dropped from this process while they still held usage.")

	instances       = describe("weir_instances", "Instances that share the store, as last seen.")
	owed            = describe("weir_store_owed", "Counters and settlements that the shared store has yet to be told of.")
	givenUp         = describe("weir_store_given_up_total", "Cost that the shared store was owed, and will never be told of.")
	storeLatency    = describe("weir_store_call_duration_seconds", "Time that a call to the shared store took.")
	storeBatchSize  = describe("weir_store_batch_size", "Decisions sent in one call to the shared store.")
	storeErrors     = describe("weir_store_errors_total", "Calls to the shared store that failed.")
	storeQueueDepth = describe("weir_store_queue_depth", "Decisions waiting to be sent to the shared store.")

	redisUp        = describe("weir_redis_up", "1 if the server answered during this scrape.", "server")
	redisBytes     = describe("weir_redis_memory_bytes", "Memory that the server uses, for all its clients.", "server")
	redisMaxBytes  = describe("weir_redis_memory_max_bytes", "The server's maxmemory, if it has one.", "server")
	redisEvictions = describe("weir_redis_evictions_total", "Keys that the server has evicted, for all its clients.", "server")
)
