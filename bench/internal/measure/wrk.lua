-- Takes a file of the clients' addresses, and sends each in turn as a proxy would.
local requests, turn = {}, 0

function init(args)
  for address in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format(nil, nil, { ["X-Real-IP"] = address })
  end
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end

function done(summary, latency)
  local e = summary.errors
  local failed = e.connect + e.read + e.write + e.status + e.timeout
  io.write(string.format("result %d %d %d %d\n", summary.requests, failed, summary.duration, latency:percentile(99)))
end
