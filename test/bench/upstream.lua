-- The upstream that has more to say than 11 bytes, run by nginx. Each path below is a server.
local json = require("cjson")
local LARGE = 15 * 2 ^ 20
local ECHO = {
  name = "echo",
  description = "Returns its text",
  inputSchema = { type = "object", properties = { text = { type = "string" } } },
}

local function send(...)
  local length = 0
  for _, part in ipairs({ ... }) do
    length = length + #part
  end
  ngx.header["Content-Type"], ngx.header["Content-Length"] = "application/json", length
  ngx.print(...)
end

local many_keys
local function large_object()
  if not many_keys then
    local members = {}
    for i = 1, LARGE / 12 do
      members[i] = string.format('"%07d":0', i)
    end
    many_keys = "{" .. table.concat(members, ",") .. "}"
  end
  return many_keys
end

local calls = 0
local results = {
  ["tools/call"] = function(params)
    local text = params.arguments.text
    if params.name == "numbered" then
      calls = calls + 1
      text = text .. " " .. calls
    end
    return { content = { { type = "text", text = text } } }
  end,
  ["tools/list"] = function()
    return { tools = { ECHO } }
  end,
  initialize = function(params)
    local info = { name = "bench", version = "1" }
    return { protocolVersion = params.protocolVersion, capabilities = { tools = {} }, serverInfo = info }
  end,
}

local servers = {}

-- A stateless MCP server with the tool `echo`, and `numbered`, whose echoes all differ.
servers["/mcp"] = function()
  if ngx.req.get_method() ~= "POST" then
    return ngx.exit(405)
  end
  ngx.req.read_body()
  local call = json.decode(ngx.req.get_body_data())
  if call.id == nil then
    ngx.status = 202
    return send("")
  end
  local result = results[call.method] and results[call.method](call.params) or {}
  send(json.encode({ jsonrpc = "2.0", id = call.id, result = result }))
end

-- An A2A agent that starts a new task in a new context for each message.
servers["/tasks"] = function()
  local id = ngx.var.request_id
  local task = { id = id, contextId = "c" .. id, status = { state = "TASK_STATE_COMPLETED" } }
  send(json.encode({ jsonrpc = "2.0", id = 1, result = { task = task } }))
end

-- An MCP server or A2A agent whose every result is 15 MiB of keys.
servers["/large"] = function()
  send('{"jsonrpc":"2.0","id":1,"result":', large_object(), "}")
end

-- The same, as the one event of a stream.
servers["/stream"] = function()
  ngx.header["Content-Type"] = "text/event-stream"
  ngx.print('data: {"jsonrpc":"2.0","id":1,"result":', large_object(), "}\n\n")
end

-- A stream in which 100,000 events that Cordon leaves out come before the result.
local pings = string.rep("event: ping\ndata: still here\n\n", 100000)
servers["/pinger"] = function()
  ngx.header["Content-Type"] = "text/event-stream"
  ngx.print(pings, 'data: {"jsonrpc":"2.0","id":1,"result":{}}\n\n')
end

-- An MCP server whose every result is 15 MiB of text.
local long_text = string.rep("x", LARGE)
servers["/long"] = function()
  send('{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"', long_text, '"}]}}')
end

-- An event stream that says one thing and stays open.
servers["/idle"] = function()
  ngx.header["Content-Type"] = "text/event-stream"
  ngx.print("data: open\n\n")
  ngx.flush()
  ngx.sleep(3600)
end

return function()
  local serve = servers[ngx.var.uri:match("^/%a*")]
  if not serve then
    return send('{"ok":true}')
  end
  serve()
end
