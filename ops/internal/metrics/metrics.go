// Package metrics defines what weir exports, once for every exporter.
package metrics

// A Kind is how a metric's values behave.
type Kind uint8

// The kinds.
const (
	Counter Kind = iota
	Gauge
	Histogram
)

// A Metric is one definition. No label holds a key or a path.
type Metric struct {
	Kind       Kind
	Name, Help string
	Labels     []string
}

// All lists every metric.
var All []*Metric

func define(kind Kind, name, help string, labels ...string) *Metric {
	m := &Metric{kind, name, help, labels}
	All = append(All, m)
	return m
}

var (
	decisions         = define(Counter, "weir_decisions_total", "Requests decided, by rule and result.", "rule", "result")
	degradedDecisions = define(Counter, "weir_degraded_decisions_total", "Requests decided without the shared store.", "rule")
	ruleScale         = define(Gauge, "weir_rule_scale_ratio", "The share of an Instance rule's limits that is in force under load.", "rule")
	reloadFailures    = define(Counter, "weir_reload_failures_total", "Times that new limits could not be loaded.")
	degraded          = define(Gauge, "weir_degraded", "1 while this instance decides without the shared store.")
	degradedSeconds   = define(Counter, "weir_degraded_seconds_total", "Time spent deciding without the shared store.")

	overloadLimit    = define(Gauge, "weir_overload_limit", "Requests that an overload rule lets run at once; 0 while it sets no limit.", "rule")
	overloadInFlight = define(Gauge, "weir_overload_in_flight", "Requests that are running under an overload rule.", "rule")
	overloadWaiting  = define(Gauge, "weir_overload_waiting", "Requests that an overload rule is holding.", "rule")
	overloadShed     = define(Counter, "weir_overload_shed_total", "Requests that an overload rule has shed, or would have but for its dry run.", "rule", "priority")

	memoryKeys      = define(Gauge, "weir_memory_keys", "Counters held in this process.")
	memoryBytes     = define(Gauge, "weir_memory_bytes", "Memory that counters take in this process.")
	memoryMaxBytes  = define(Gauge, "weir_memory_max_bytes", "The most memory that counters may take in this process.")
	memoryEvictions = define(Counter, "weir_memory_evictions_total", "Counters dropped from this process while they still held usage.")

	instances       = define(Gauge, "weir_instances", "Instances that share the store, as last seen.")
	owed            = define(Gauge, "weir_store_owed", "Counters and settlements that the shared store has yet to be told of.")
	givenUp         = define(Counter, "weir_store_given_up_total", "Cost that the shared store was owed, and will never be told of.")
	storeLatency    = define(Histogram, "weir_store_call_duration_seconds", "Time that a call to the shared store took.")
	storeBatchSize  = define(Histogram, "weir_store_batch_size", "Decisions sent in one call to the shared store.")
	storeErrors     = define(Counter, "weir_store_errors_total", "Calls to the shared store that failed.")
	storeQueueDepth = define(Gauge, "weir_store_queue_depth", "Decisions waiting to be sent to the shared store.")

	redisUp        = define(Gauge, "weir_redis_up", "1 if the server answered during this scrape.", "server")
	redisBytes     = define(Gauge, "weir_redis_memory_bytes", "Memory that the server uses, for all its clients.", "server")
	redisMaxBytes  = define(Gauge, "weir_redis_memory_max_bytes", "The server's maxmemory, if it has one.", "server")
	redisEvictions = define(Counter, "weir_redis_evictions_total", "Keys that the server has evicted, for all its clients.", "server")
)
