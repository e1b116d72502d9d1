-- wrk's side of rig.Load. Arguments: a file of "PATH TOKEN [SESSION]" lines and a file of bodies,
-- one a line, to take in turn; and the number of answers after which to stop (0 for none).
local requests, sent, answered = {}, 0, 0

function init(args)
  local limit = tonumber(args[3])
  for body in io.lines(args[2]) do
    for line in io.lines(args[1]) do
      local path, token, session = line:match("(%S+) (%S+) ?(%S*)")
      requests[#requests + 1] = wrk.format("POST", path, {
        ["Authorization"] = "Bearer " .. token,
        ["Content-Type"] = "application/json",
        ["Accept"] = "application/json, text/event-stream",
        ["Mcp-Session-Id"] = session ~= "" and session or nil,
      }, body)
    end
  end
  if limit > 0 then
    response = function()
      answered = answered + 1
      if answered == limit then
        print("enough")
        io.flush()
        wrk.thread:stop()
      end
    end
  end
end

function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end

function done(summary, latency)
  local e = summary.errors
  print(string.format('{"answers": %d, "seconds": %f, "failed": %d, "p50": %f, "p99": %f}',
    summary.requests, summary.duration / 1e6, e.connect + e.read + e.write + e.status + e.timeout,
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3))
end
