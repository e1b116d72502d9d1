openapi: 3.1.0
info:
  title: Cordon
  version: 0.1.0
  description: |
    An HTTP proxy between agents that enforces their communication graph and journals each event
    before it takes effect.

    Each operation lists the roles that may call it under `security`. The admin may call any
    operation but an agent's; every other token is good for one run. Errors are RFC 9457 problems
    with a stable `code`. A path that is not listed here is 404 `not_found`, and a method that is
    not listed is 405 `method_not_allowed`. Any request whose head is too large is 431
    `head_too_large`, and a browser's preflight is answered without a token.
servers:
  - url: http://127.0.0.1:7420

paths:
  /healthz:
    get:
      summary: Tell whether the proxy is up
      security: []
      responses:
        "200":
          description: It is up.
          content:
            application/json:
              schema: {type: object, required: [status], properties: {status: {const: ok}}}
        5XX: {$ref: "#/components/responses/Unavailable"}
    head:
      summary: The same, without a body
      security: []
      responses:
        "200":
          description: The proxy is up.
          content: {application/json: {}}

  /readyz:
    get:
      summary: Tell whether this node can take work
      security: []
      responses:
        "200":
          description: It can.
          content:
            application/json:
              schema: {type: object, required: [status], properties: {status: {const: ok}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        5XX: {$ref: "#/components/responses/Unavailable"}
    head:
      summary: The same, without a body
      security: []
      responses:
        "200":
          description: The node can take work.
          content: {application/json: {}}
        "400": {$ref: "#/components/responses/BadRequest"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /metrics:
    get:
      summary: Give this node's metrics
      description: The token in the server's `CORDON_METRICS_TOKEN` opens this operation too, and no other.
      security: [token: [admin]]
      responses:
        "200":
          description: The text format 0.0.4 of Prometheus.
          content: {text/plain: {}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /:
    get:
      summary: Give the console's page
      security: []
      responses:
        "200":
          description: The page. It asks for a token and calls the operations listed here.
          content: {text/html: {}}
        "400": {$ref: "#/components/responses/BadRequest"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /console/{file}:
    parameters:
      - {name: file, in: path, required: true, schema: {type: string, examples: [main.js]}}
    get:
      summary: Give one of the console's files
      security: []
      responses:
        "200":
          description: A file that is built into the program.
          content: {text/html: {}, text/css: {}, text/javascript: {}, image/svg+xml: {}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "404": {$ref: "#/components/responses/NotFound"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/token:
    get:
      summary: Tell what the caller's token opens
      security: [token: [defence], token: [auditor], token: [agent]]
      responses:
        "200":
          description: Its role and, for all but the admin, its run.
          content:
            application/json:
              schema:
                type: object
                required: [role]
                properties:
                  role: {enum: [admin, defence, auditor, agent]}
                  runId: {type: [string, "null"], description: "For a JWT, the latest run that names its issuer and subject."}
                  name: {type: string, description: The verified name in a JWT.}
                additionalProperties: false
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/log:
    get:
      summary: Describe the store's log
      security: [token: [defence], token: [auditor]]
      responses:
        "200":
          description: Its origin, the key that a witness registers, and its head.
          content: {application/json: {schema: {$ref: "#/components/schemas/Log"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/log.txt:
    get:
      summary: Export the whole log
      security: [token: [defence], token: [auditor]]
      responses:
        "200":
          description: Each leaf on a line, an empty line, and the checkpoint for them.
          content: {text/plain: {}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/log/checkpoint:
    get:
      summary: Give the log's checkpoint
      security: [token: [defence], token: [auditor]]
      responses:
        "200":
          description: A C2SP signed note, with the cosignatures that were got.
          content: {text/plain: {}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/log/leaves:
    get:
      summary: List the log's leaves
      security: [token: [defence], token: [auditor]]
      parameters: [$ref: "#/components/parameters/afterRecord", $ref: "#/components/parameters/recordLimit"]
      responses:
        "200":
          description: The leaves, in order.
          content: {application/json: {schema: {$ref: "#/components/schemas/LeafPage"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/log/runs:
    get:
      summary: List every run that the store has ever had
      security: [token: [defence], token: [auditor]]
      parameters: [$ref: "#/components/parameters/afterRecord", $ref: "#/components/parameters/recordLimit"]
      responses:
        "200":
          description: The runs, in the order of their first leaves.
          content: {application/json: {schema: {$ref: "#/components/schemas/LoggedRunPage"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/log/proofs/inclusion:
    get:
      summary: Prove that the log has a leaf
      security: [token: [defence], token: [auditor]]
      parameters:
        - {name: index, in: query, required: true, description: The leaf., schema: {type: integer, minimum: 0}}
        - {name: size, in: query, description: The size of the tree. By default that of the log now., schema: {type: integer, minimum: 0}}
      responses:
        "200":
          description: An RFC 6962 audit path.
          content: {application/json: {schema: {$ref: "#/components/schemas/LogProof"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/log/proofs/consistency:
    get:
      summary: Prove that the log extends an earlier one
      security: [token: [defence], token: [auditor]]
      parameters:
        - {name: from, in: query, required: true, description: The earlier size., schema: {type: integer, minimum: 0}}
        - {name: to, in: query, description: The size of the tree. By default that of the log now., schema: {type: integer, minimum: 0}}
      responses:
        "200":
          description: An RFC 6962 consistency proof.
          content: {application/json: {schema: {$ref: "#/components/schemas/LogProof"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/key:
    get:
      summary: Give the public key that checks what is signed now
      security: []
      responses:
        "200":
          description: An Ed25519 public key.
          content: {application/x-pem-file: {}}
        "400": {$ref: "#/components/responses/BadRequest"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs:
    post:
      summary: Make a run and write its topology entry
      security: [token: [admin]]
      parameters: [$ref: "#/components/parameters/dryRun"]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NewRun"}}}
      responses:
        "200":
          description: A dry run found nothing wrong. It does not check that the id and the alias are free.
          content:
            application/json:
              schema:
                type: object
                required: [dryRun, warnings]
                properties: {dryRun: {const: true}, warnings: {type: array, items: {type: string}}}
                additionalProperties: false
        "201":
          description: The run's tokens. They are not shown again.
          content: {application/json: {schema: {$ref: "#/components/schemas/CreatedRun"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Denied"}
        5XX: {$ref: "#/components/responses/Unavailable"}
    get:
      summary: List runs, each with its summary
      security: [token: [admin]]
      parameters:
        - name: order
          in: query
          description: "`attention` puts first the runs that need it, then the open ones with no summary, the quiet ones and the sealed ones. Among equals the newest is first."
          schema: {enum: [oldest, attention], default: oldest}
        - name: only
          in: query
          description: With `order=attention`, lists one of the groups in `counts`.
          schema: {$ref: "#/components/schemas/RunGroup"}
        - {name: search, in: query, description: "With `order=attention`, a part of the run's id or alias, in either case.", schema: {type: string}}
        - {name: after, in: query, description: The last page's `next`., schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1}}
      responses:
        "200":
          description: One page.
          content: {application/json: {schema: {$ref: "#/components/schemas/RunPage"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/snapshots:
    post:
      summary: Store one part of a snapshot that is larger than the body limit
      description: A new run names its parts in `snapshot`.
      security: [token: [admin]]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [documents]
              properties: {documents: {$ref: "#/components/schemas/Digests"}}
              additionalProperties: false
      responses:
        "201":
          description: The part is on disk.
          content:
            application/json:
              schema:
                type: object
                required: [part, documents]
                properties:
                  part: {$ref: "record.schema.json#/$defs/digest"}
                  documents: {$ref: "record.schema.json#/$defs/count"}
                additionalProperties: false
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Denied"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}:
    parameters: [$ref: "#/components/parameters/runId"]
    get:
      summary: Read a run's present state
      security: [token: [defence], token: [auditor]]
      responses:
        "200":
          description: The state after the last committed entry.
          headers:
            ETag: {description: Changes only with the graph., required: true, schema: {type: string}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        5XX: {$ref: "#/components/responses/Unavailable"}
    delete:
      summary: Remove a sealed run
      description: Its id and alias are free at once. Its rows are purged in the background.
      security: [token: [admin]]
      parameters:
        - {name: dropAlerts, in: query, schema: {type: boolean}, description: "Gives up the run's pending alerts, which otherwise make it 409 `alerts_pending`."}
      responses:
        "204": {description: The run is gone.}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/entries:
    parameters: [$ref: "#/components/parameters/runId"]
    get:
      summary: Read entries a page at a time, or follow them live
      description: |
        With `Accept: text/event-stream`, each entry is one event: its `id` is the seq and its
        `data` the canonical bytes. After a sealed run's last entry comes `event: sealed`, and the
        stream closes. After a rollover, that event's data names the `successor`.

        With `bodies=true`, the data of a live delivery or refusal also has `body`, or `bodyBase64`
        for a body that is not UTF-8 text. A reader that fell behind gets
        `event: missed` with `{"fromSeq", "toSeq"}`, and then those entries without them.
      security: [token: [defence], token: [auditor]]
      parameters:
        - {name: after, in: query, description: Start after this seq., schema: {type: integer, minimum: 0}}
        - {name: limit, in: query, description: At most 10000 are given., schema: {type: integer, minimum: 1, default: 1000}}
        - {name: bodies, in: query, description: For the defence's live tail only., schema: {type: boolean}}
        - {name: text, in: query, description: Only entries whose kept content has this text. For the defence only., schema: {type: string, minLength: 1}}
        - {name: Last-Event-ID, in: header, description: Resume a tail after this seq., schema: {type: integer, minimum: 0}}
      responses:
        "200":
          description: Committed entries, in order.
          content:
            application/json:
              schema:
                type: object
                required: [entries]
                properties:
                  entries: {type: array, items: {$ref: "record.schema.json#/$defs/entry"}}
                  next: {type: [integer, "null"], description: "With `text`: the `after` of the next page."}
                additionalProperties: false
            text/event-stream: {}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/entries/{seq}/content:
    parameters:
      - $ref: "#/components/parameters/runId"
      - {name: seq, in: path, required: true, schema: {type: integer, minimum: 0}}
    get:
      summary: Read the content that was kept of an entry
      security: [token: [defence]]
      parameters:
        - {name: verbatim, in: query, description: "Give `arguments` and `result` as the exact text that was kept, even if it is JSON.", schema: {type: boolean}}
      responses:
        "200":
          description: A message's body, or a tool call's arguments and result.
          content:
            application/json:
              schema:
                type: object
                properties:
                  body: {type: string}
                  bodyBase64: {type: string}
                  request: {type: string, description: "The method, path and query of a plain HTTP call."}
                  requestBase64: {type: string}
                  arguments: {description: "Their JSON value, or else their text. Null for none."}
                  argumentsBase64: {type: string}
                  result: {description: "An MCP call's result, or the text of any other. Null for none."}
                  resultBase64: {type: string}
                  events: {type: array, items: {type: object}, description: "Of a streamed MCP result, each as a body."}
                  incomplete: {const: true, description: Some part is gone or was not kept.}
                additionalProperties: false
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "410":
          description: The content has expired or was erased.
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem", properties: {code: {enum: [content_gone]}}}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/content:
    parameters: [$ref: "#/components/parameters/runId"]
    delete:
      summary: Erase the run's kept content
      description: Its key is destroyed at once. An open run keeps what comes afterwards, under a new key.
      security: [token: [admin]]
      responses:
        "204": {description: The content is gone.}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/timeline/{seq}:
    parameters:
      - $ref: "#/components/parameters/runId"
      - {name: seq, in: path, required: true, schema: {type: integer, minimum: 0}}
    get:
      summary: Read one item of the timeline, with its digest and what is known of its content
      security: [token: [defence], token: [auditor]]
      responses:
        "200":
          description: The item. It has `digest` and `parts`, and no content.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/TimelineItem"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/timeline:
    parameters: [$ref: "#/components/parameters/runId"]
    get:
      summary: Page, filter and search the entries, each with a sentence for people
      security: [token: [defence], token: [auditor]]
      parameters:
        - {name: after, in: query, description: Start after this seq., schema: {type: integer, minimum: -1}}
        - {name: before, in: query, description: "End before this seq. Without `after`, the page is the last entries before it.", schema: {type: integer, minimum: 0}}
        - {name: limit, in: query, description: At most 10000 are given., schema: {type: integer, minimum: 1, default: 1000}}
        - {name: kind, in: query, description: "`message` and `tool` include those that were stopped.", schema: {enum: [message, stopped, tool, defence]}}
        - {name: agent, in: query, description: "Only what this agent sent, received or did, and changes to its edges.", schema: {type: string}}
        - {name: search, in: query, description: "Words, phrases in quotes, names, codes and digests, all of which must match; or an entry's number. Kept content is searched too, except for an auditor.", schema: {type: string, maxLength: 1024}}
      responses:
        "200":
          description: Committed entries, in order. A page also ends once it passes 8 MiB, or has looked at 50,000 entries or 32 MiB, so it may be empty and still have a `next`.
          content:
            application/json:
              schema:
                type: object
                required: [timeline, next, entries]
                additionalProperties: false
                properties:
                  timeline: {type: array, items: {$ref: "#/components/schemas/TimelineItem"}}
                  next: {type: [integer, "null"], description: "The last seq that was looked at, to pass as `after`, or as `before` when going back. Null if nothing is left to look at."}
                  entries: {type: integer, description: How many entries the run had.}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/scene:
    parameters: [$ref: "#/components/parameters/runId"]
    get:
      summary: Read the graph as of any entry, with what had passed and been stopped by then
      security: [token: [defence], token: [auditor]]
      parameters:
        - {name: entries, in: query, description: Cover only so many entries., schema: {type: integer, minimum: 1}}
      responses:
        "200":
          description: The scene. An agent is given as its index in `agents`.
          content:
            application/json:
              schema:
                type: object
                required: [entries, counted, agents, edges, uses]
                additionalProperties: false
                properties:
                  entries: {type: integer}
                  counted:
                    type: boolean
                    description: >-
                      False while the run's counts are still being made. Each open edge is then listed, but a cut
                      or absent one may not be; an edge has only `from`, `to` and `state`; and `uses` is empty.
                  agents: {type: array, items: {type: string}}
                  edges:
                    type: array
                    items:
                      type: object
                      required: [from, to, state]
                      additionalProperties: false
                      properties:
                        from: {type: integer}
                        to: {type: integer}
                        state: {enum: [open, cut, absent], description: An absent edge has never been open in this run.}
                        cutAt: {type: integer, description: The seq of the entry that cut it.}
                        cutBy: {enum: [decision, fallback]}
                        passed: {type: integer, description: Messages delivered.}
                        stopped: {type: integer, description: Messages dropped or refused.}
                        lastStopped: {type: integer, description: The seq of the last of those.}
                  uses:
                    type: array
                    items:
                      type: object
                      required: [agent, kind, passed, stopped]
                      additionalProperties: false
                      properties:
                        agent: {type: integer}
                        kind:
                          enum: [tool, retrievals, other_tools, other_edges]
                          description: The last two count an agent's calls and messages that found no room for a row of their own.
                        tool: {type: string, description: As the journal has it.}
                        passed: {type: integer}
                        stopped: {type: integer}
                        lastStopped: {type: integer}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Denied"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/events:
    parameters: [$ref: "#/components/parameters/runId"]
    post:
      summary: Write a defence event
      description: An agent may post only an assessment of itself, whose witness is then `SELF`.
      security: [token: [defence], token: [agent]]
      parameters:
        - {name: dryRun, in: query, description: Show the entry and write nothing., schema: {type: boolean}}
        - {name: If-Match, in: header, description: The run's ETag., schema: {type: string}}
        - $ref: "#/components/parameters/idempotencyKey"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Event"}}}
      responses:
        "200":
          description: A dry run, or a fallback that the format has no entry for (`entry` is null).
          content:
            application/json:
              schema:
                anyOf:
                  - {$ref: "#/components/schemas/Written", required: [dryRun]}
                  - {type: object, required: [entry], properties: {entry: {type: "null"}}}
        "201":
          description: The entry is on disk and in force.
          headers: {Idempotent-Replayed: {$ref: "#/components/headers/Replayed"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Written"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "412": {$ref: "#/components/responses/GraphChanged"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Denied"}
        "429": {$ref: "#/components/responses/TooMany"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/seal:
    parameters: [$ref: "#/components/parameters/runId"]
    post:
      summary: End the run and its streams
      security: [token: [defence]]
      requestBody:
        description: The defaults of the run's receipt.
        content:
          application/json:
            schema:
              type: object
              properties:
                subject: {type: string}
                fromSeq: {$ref: "record.schema.json#/$defs/count"}
                authority: {$ref: "#/components/schemas/Authority"}
                reason: {$ref: "#/components/schemas/Reason"}
              additionalProperties: false
      responses:
        "200":
          description: The run is sealed. A repeat changes nothing.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Head"
                properties: {sealed: {const: true}}
                unevaluatedProperties: false
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Denied"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/record.json:
    parameters: [$ref: "#/components/parameters/runId"]
    get:
      summary: Export the journal
      security: [token: [defence], token: [auditor]]
      parameters: [$ref: "#/components/parameters/entries"]
      responses:
        "200":
          description: Canonical bytes. Final once the run is sealed, a valid snapshot before.
          content: {application/json: {schema: {$ref: record.schema.json}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Denied"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/receipt.json:
    parameters: [$ref: "#/components/parameters/runId"]
    get:
      summary: Export the blast-radius receipt
      security: [token: [defence], token: [auditor]]
      parameters: &receiptQuery
        - name: subject
          in: query
          description: |
            Defaults to the seal's, else the first agent that a decision isolated, else the agent
            that reached the most others.
          schema: {type: string}
        - {name: fromSeq, in: query, description: "Defaults to the seal's, else 0.", schema: {type: integer, minimum: 0}}
        - $ref: "#/components/parameters/entries"
      responses:
        "200":
          description: Canonical bytes.
          content: {application/json: {schema: {$ref: receipt.schema.json}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Denied"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/trace:
    parameters: [$ref: "#/components/parameters/runId"]
    get:
      summary: Trace whom an agent reached from this run on, and by which path
      security: [token: [defence], token: [auditor]]
      parameters: *receiptQuery
      responses:
        "200":
          description: The reach through this run and its successors. With `entries`, it is the one that the receipt states.
          content:
            application/json:
              schema:
                type: object
                required: [subject, fromSeq, entries, runs, unfollowed, deliveries, toolCalls, reached, blindSpots, otherBlindSpots]
                properties:
                  subject: {$ref: "#/components/schemas/Agent"}
                  fromSeq: {type: integer}
                  entries: {type: integer, description: Of this run.}
                  runs: &tracedRuns
                    description: The runs that were read, in that order.
                    type: array
                    items:
                      type: object
                      required: [runId, entries, sealed]
                      properties:
                        runId: {$ref: "#/components/schemas/RunId"}
                        entries: {type: integer}
                        sealed: {type: boolean}
                  unfollowed: &unfollowed
                    description: The run in which the line goes on, if that was not read.
                    type: [object, "null"]
                    required: [runId, why]
                    properties:
                      runId: {$ref: "#/components/schemas/RunId"}
                      why: {enum: [not_asked, deleted, damaged]}
                  blindSpots:
                    description: The tool servers, not shared, that a reached agent and another both used, and the reached stores of which a result was not posted.
                    type: array
                    items: &blindSpot
                      type: object
                      required: [server, agents]
                      properties:
                        server: {type: string}
                        agents: {type: array, items: {$ref: "#/components/schemas/Agent"}}
                        unpostedResults: {const: true, description: "It is a store, and an asked call to it has no result."}
                  otherBlindSpots:
                    description: Those that two agents used, of whom none was reached.
                    type: array
                    items: *blindSpot
                  deliveries: {type: integer}
                  toolCalls: {type: integer}
                  reached:
                    type: array
                    items:
                      type: object
                      required: [agent, hops, path]
                      properties:
                        agent: {$ref: "#/components/schemas/Agent"}
                        hops: {type: integer, minimum: 1, description: The length of the whole path.}
                        path:
                          description: A longer path loses its start, which is the path to its first sender.
                          type: array
                          minItems: 1
                          maxItems: 64
                          items:
                            type: object
                            required: [runId, seq, sender, receiver]
                            properties:
                              runId: {$ref: "#/components/schemas/RunId"}
                              seq: {type: integer}
                              sender: {$ref: "#/components/schemas/Agent"}
                              receiver: {$ref: "#/components/schemas/Agent"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Denied"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/trace/back:
    parameters: [$ref: "#/components/parameters/runId"]
    get:
      summary: List who could have reached an agent, in this run and those before it
      security: [token: [defence], token: [auditor]]
      parameters:
        - {name: subject, in: query, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/entries"
      responses:
        "200":
          description: Contact alone. It does not say that any of them was poisoned.
          content:
            application/json:
              schema:
                type: object
                required: [subject, entries, runs, unfollowed, reachedBy, blindSpots, otherBlindSpots]
                properties:
                  subject: {$ref: "#/components/schemas/Agent"}
                  entries: {type: integer, description: Of this run.}
                  runs: *tracedRuns
                  unfollowed: *unfollowed
                  reachedBy:
                    description: Each with the latest run from whose start a trace of it reaches the subject.
                    type: array
                    items:
                      type: object
                      required: [agent, runId]
                      properties:
                        agent: {$ref: "#/components/schemas/Agent"}
                        runId: {$ref: "#/components/schemas/RunId"}
                  blindSpots: {type: array, items: *blindSpot, description: "Those used by the subject, or by one that could have reached it."}
                  otherBlindSpots: {type: array, items: *blindSpot}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Denied"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/exposures:
    parameters: [$ref: "#/components/parameters/runId"]
    get:
      summary: List who was exposed as of one entry, each with the path from where that began
      security: [token: [defence], token: [auditor]]
      parameters:
        - {name: seq, in: query, description: Defaults to the last entry., schema: {type: integer, minimum: 0}}
      responses:
        "200":
          description: Without the flow rule, no one becomes exposed.
          content:
            application/json:
              schema:
                type: object
                required: [seq, exposures, unfollowed]
                properties:
                  seq: {type: integer}
                  unfollowed: *unfollowed
                  exposures:
                    type: array
                    items:
                      type: object
                      required: [agent, ended, path]
                      properties:
                        agent: {$ref: "#/components/schemas/Agent"}
                        ended: {type: boolean, description: A later restart has cleared it.}
                        path:
                          description: A longer path keeps its first step and its latest.
                          type: array
                          minItems: 1
                          maxItems: 16
                          items: {$ref: "#/components/schemas/ExposureStep"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Denied"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/report.html:
    parameters: [$ref: "#/components/parameters/runId"]
    get:
      summary: Export the report, a page for people
      security: [token: [defence], token: [auditor]]
      parameters: *receiptQuery
      responses:
        "200":
          description: One self-contained page. It is not signed, and is no evidence.
          content: {text/html: {}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Denied"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/record.dsse.json:
    parameters: [$ref: "#/components/parameters/runId"]
    get:
      summary: Export the record, signed
      security: [token: [defence], token: [auditor]]
      parameters: [$ref: "#/components/parameters/entries"]
      responses:
        "200":
          description: Its predicate is record.json.
          content: {application/json: {schema: {$ref: "#/components/schemas/Envelope"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Denied"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/receipt.dsse.json:
    parameters: [$ref: "#/components/parameters/runId"]
    get:
      summary: Export the receipt, signed
      security: [token: [defence], token: [auditor]]
      parameters: *receiptQuery
      responses:
        "200":
          description: Its predicate is receipt.json.
          content: {application/json: {schema: {$ref: "#/components/schemas/Envelope"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Denied"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/manifest.dsse.json:
    parameters: [$ref: "#/components/parameters/runId"]
    get:
      summary: Export what the record has no room for, signed
      security: [token: [defence], token: [auditor]]
      parameters: [$ref: "#/components/parameters/entries"]
      responses:
        "200":
          description: Its predicate follows manifest.schema.json.
          content: {application/json: {schema: {$ref: "#/components/schemas/Envelope"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Denied"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/checkpoint.txt:
    parameters: [$ref: "#/components/parameters/runId"]
    get:
      summary: Export a signed checkpoint of the entries so far
      security: [token: [defence], token: [auditor]]
      parameters: [$ref: "#/components/parameters/entries"]
      responses:
        "200":
          description: A C2SP signed note with an origin, a size and an RFC 6962 root.
          content: {text/plain: {}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Denied"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/checkpoint.tlog-proof:
    parameters: [$ref: "#/components/parameters/runId"]
    get:
      summary: Export the proof that the store's log has this size of the run
      security: [token: [defence], token: [auditor]]
      parameters: [$ref: "#/components/parameters/entries"]
      responses:
        "200":
          description: A C2SP tlog-proof. If the log had no leaf for this size, it now has.
          content: {text/plain: {}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Denied"}
        "429":
          description: Too many proofs have needed a new leaf.
          content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/checkpoint.tsr:
    parameters: [$ref: "#/components/parameters/runId"]
    get:
      summary: Export an authority's timestamp of checkpoint.txt
      description: >-
        If the store has none, the authority of --timestamp-url is asked. The answer is 404 if there
        is no authority.
      security: [token: [defence], token: [auditor]]
      parameters: [$ref: "#/components/parameters/entries"]
      responses:
        "200":
          description: An RFC 3161 TimeStampResp over the SHA-256 of checkpoint.txt.
          content: {application/timestamp-reply: {}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Denied"}
        "502": {$ref: "#/components/responses/NoTimestamp"}
        "504": {$ref: "#/components/responses/NoTimestamp"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/calls.jsonl:
    parameters: [$ref: "#/components/parameters/runId"]
    get:
      summary: Export the digests of each tool call's arguments and result
      security: [token: [defence], token: [auditor]]
      parameters: [$ref: "#/components/parameters/entries"]
      responses:
        "200":
          description: One call a line. Empty for a run without `keep`.
          content: {application/jsonl: {}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Denied"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/flight-recorder.jsonl:
    parameters: [$ref: "#/components/parameters/runId"]
    get:
      summary: Export the flight recorder
      security: [token: [defence], token: [auditor]]
      parameters: [$ref: "#/components/parameters/entries"]
      responses:
        "200":
          description: One canonical record of flight-record.schema.json a line. Empty if there are none.
          content: {application/jsonl: {}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Denied"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/trajectories.jsonl:
    parameters: [$ref: "#/components/parameters/runId"]
    get:
      summary: Export every agent's trajectory chains
      security: [token: [defence], token: [auditor]]
      parameters: [$ref: "#/components/parameters/entries"]
      responses:
        "200":
          description: One canonical record of trajectory-record.schema.json a line. Empty if there are none.
          content: {application/jsonl: {}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Denied"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/agents/{receiver}:
    parameters:
      - $ref: "#/components/parameters/runId"
      - $ref: "#/components/parameters/receiver"
    post: &send
      summary: Send a message, with any method
      description: |
        The token names the sender. A receiver with a `url` gets the method, path, query and body
        once the delivery is on disk, and its reply is judged as a message on the reverse edge.
        For any other receiver, the message waits in its inbox.

        Each event of a `text/event-stream` reply is a message. A stream that is stopped ends with
        `event: error`, whose data is the problem.

        For a receiver whose protocol is `a2a`, this is its base URL. Its card is rewritten to point
        here, and a refusal has the form of the caller's A2A version, as does a withheld reply (403).
      security: [token: [agent]]
      parameters:
        - $ref: "#/components/parameters/idempotencyKey"
        - $ref: "#/components/parameters/held"
        - name: Cordon-Purpose
          in: header
          description: Must be one of the sender's `purposes`, if its policy has any. A reply without one has the request's.
          schema: {type: string, maxLength: 128}
        - name: Cordon-Role
          in: header
          description: An `instruction` may not be derived from a retrieval or a tool call.
          schema: {type: string}
        - name: Cordon-Derived-From
          in: header
          description: The seqs of the entries that the message was made from, with commas between.
          schema: {type: string}
      requestBody: {content: {"*/*": {}}}
      responses:
        "202":
          description: |
            The message waits in an inbox under this `id`. Or it arrived, and the reply was stopped
            (`Cordon-Reply: withheld`). Or it is `Held`, which A2A words as a 403. Or 202 is the
            receiver's own status.
          headers:
            Cordon-Held: {$ref: "#/components/headers/Held"}
            Cordon-Reply: {schema: {const: withheld}}
            Idempotent-Replayed: {$ref: "#/components/headers/Replayed"}
          content:
            application/json:
              schema: {properties: {id: {$ref: "record.schema.json#/$defs/count"}}}
            "*/*": {}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "405": {$ref: "#/components/responses/WrongMethod"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnknownEncoding"}
        "422": {$ref: "#/components/responses/Denied"}
        "429": {$ref: "#/components/responses/TooMany"}
        "431": {$ref: "#/components/responses/HeadTooLarge"}
        "502": {$ref: "#/components/responses/NoReply"}
        "504": {$ref: "#/components/responses/NoReply"}
        5XX: {$ref: "#/components/responses/Unavailable"}
        default:
          description: The receiver's reply, or a refusal in A2A's form. The status may be one of those above.
          headers:
            Cordon-Seq: {description: "The message's entry, if it made one.", schema: {type: integer}}
            Cordon-Entry: {description: That entry's digest., schema: {type: string}}
            Cordon-Reply-Seq: {description: "The reply's entry, unless it is empty.", schema: {type: integer}}
            Cordon-Reply-Entry: {description: That entry's digest., schema: {type: string}}
            Cordon-Reply: {schema: {const: withheld}}
          content: {text/event-stream: {}, "*/*": {}}
    get: *send
    put: *send
    patch: *send
    delete: *send
    head: *send
    options: *send

  /v1/runs/{runId}/agents/{receiver}/{path}:
    parameters:
      - $ref: "#/components/parameters/runId"
      - $ref: "#/components/parameters/receiver"
      - name: path
        in: path
        required: true
        description: Any number of segments, added to the receiver's `url`. Dot segments are refused.
        schema: {type: string}
    post: *send
    get: *send
    put: *send
    patch: *send
    delete: *send
    head: *send
    options: *send

  /v1/runs/{runId}/inbox:
    parameters: [$ref: "#/components/parameters/runId"]
    get:
      summary: Take the messages that wait for the caller
      description: A message is handed over, judged and journaled on each read until it is acknowledged.
      security: [token: [agent]]
      parameters:
        - {name: after, in: query, description: Acknowledge all up to this id., schema: {type: integer, minimum: 0}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, default: 100}}
        - {name: wait, in: query, description: Seconds to wait for a message., schema: {type: integer, minimum: 0, maximum: 300}}
      responses:
        "200":
          description: Messages, oldest first.
          content:
            application/json:
              schema:
                type: object
                required: [messages]
                properties: {messages: {type: array, items: {$ref: "#/components/schemas/Message"}}}
                additionalProperties: false
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "429": {$ref: "#/components/responses/TooMany"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/tools/{server}:
    parameters:
      - $ref: "#/components/parameters/runId"
      - $ref: "#/components/parameters/server"
    post: &call
      summary: Call a tool, with any method
      description: |
        The server gets the method, path, query and body once the `tool_call` is on disk. A
        `text/event-stream` result is passed on event by event, until isolation, revocation or the
        seal ends it with an error.

        For a server whose protocol is `mcp`, this is its Streamable HTTP endpoint, and takes no
        further path or query. A refused `tools/call` is a result with `isError`, and another
        refused request is a JSON-RPC error. So is a failure of the server, which has the status 200
        unless the request is stateless.
      security: [token: [agent]]
      parameters: [$ref: "#/components/parameters/held"]
      requestBody: {content: {"*/*": {}}}
      responses:
        "202":
          description: |
            The call was made, and isolation, revocation or the seal stopped its result
            (`Cordon-Reply: withheld`). Or an MCP notification or answer was refused or failed
            (`Cordon-Refused`). Or the call is `Held`, which MCP words as a refusal. Or 202 is the
            server's own status.
          headers:
            Cordon-Held: {$ref: "#/components/headers/Held"}
            Cordon-Reply: {schema: {const: withheld}}
            Cordon-Refused: {description: The problem's code., schema: {type: string}}
          content: {"*/*": {}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "405": {$ref: "#/components/responses/WrongMethod"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnknownEncoding"}
        "422": {$ref: "#/components/responses/Denied"}
        "429": {$ref: "#/components/responses/TooMany"}
        "431": {$ref: "#/components/responses/HeadTooLarge"}
        "502": {$ref: "#/components/responses/NoReply"}
        "504": {$ref: "#/components/responses/NoReply"}
        5XX: {$ref: "#/components/responses/Unavailable"}
        default:
          description: The server's result, or a refusal in MCP's form. The status may be one of those above.
          headers:
            Cordon-Seq: {description: "The call's entry. MCP's handshake, ping and listings make none.", schema: {type: integer}}
            Cordon-Entry: {description: That entry's digest., schema: {type: string}}
            Cordon-Reply: {schema: {const: withheld}}
            Mcp-Session-Id: {description: Good for this agent alone., schema: {type: string}}
          content: {text/event-stream: {}, "*/*": {}}
    get: *call
    put: *call
    patch: *call
    delete: *call
    head: *call
    options: *call

  /v1/runs/{runId}/tools/{server}/{path}:
    parameters:
      - $ref: "#/components/parameters/runId"
      - $ref: "#/components/parameters/server"
      - name: path
        in: path
        required: true
        description: Any number of segments, added to the server's `url`. Dot segments are refused.
        schema: {type: string}
    post: *call
    get: *call
    put: *call
    patch: *call
    delete: *call
    head: *call
    options: *call

  /v1/runs/{runId}/tool-calls:
    parameters: [$ref: "#/components/parameters/runId"]
    post:
      summary: Ask before using a tool inside the agent's own process
      description: A refusal is journaled too, and is 403 `tool_refused`.
      security: [token: [agent]]
      parameters: [$ref: "#/components/parameters/held"]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [tool]
              properties:
                tool: {type: string, minLength: 1}
                action: {$ref: "#/components/schemas/Action", description: "Defaults to what the run's `actions` say, or else EXECUTE `tool://TOOL`."}
                arguments: {description: "An object. The flow rule, the run's `actions` and an inspector with `tools` read it."}
              additionalProperties: false
      responses:
        "202":
          description: The agent must not go on. The action waits for a person.
          headers:
            Cordon-Held: {$ref: "#/components/headers/Held"}
          content: {application/json: {schema: {$ref: "#/components/schemas/Held"}}}
        "201":
          description: The agent may go on. The entry is on disk.
          content: {application/json: {schema: {$ref: "#/components/schemas/Written"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Denied"}
        "429": {$ref: "#/components/responses/TooMany"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/tool-calls/{seq}/result:
    parameters:
      - $ref: "#/components/parameters/runId"
      - {name: seq, in: path, required: true, schema: {type: integer, minimum: 1}}
    post:
      summary: Show the result of an allowed call before the model sees it
      description: Once, and only for a call that the caller asked for. 403 means that it must be withheld.
      security: [token: [agent]]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                body: {type: string}
                bodyBase64: {type: string, contentEncoding: base64}
              oneOf: [required: [body], required: [bodyBase64]]
              additionalProperties: false
      responses:
        "201":
          description: The model may see it. Only the result of a store has an entry.
          content:
            application/json:
              schema: {oneOf: [$ref: "#/components/schemas/Written", {type: object, maxProperties: 0}]}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Denied"}
        "429": {$ref: "#/components/responses/TooMany"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/hops:
    parameters: [$ref: "#/components/parameters/runId"]
    post:
      summary: Have a message judged and journaled that the caller hands over itself
      description: It takes the labels of a send, and is refused as one. Nothing is forwarded or queued.
      security: [token: [agent]]
      parameters: [$ref: "#/components/parameters/held"]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              allOf: [oneOf: [required: [to], required: [from]]]
              properties:
                to: {$ref: "#/components/schemas/Agent", description: "An agent, or a store with no `url`."}
                from: {$ref: "#/components/schemas/Agent", description: "A store with no `url`. The caller is the receiver."}
                body: {type: string}
                bodyBase64: {type: string, contentEncoding: base64}
              oneOf: [required: [body], required: [bodyBase64]]
              additionalProperties: false
      responses:
        "201":
          description: The message may be handed over. The entry is on disk.
          content: {application/json: {schema: {$ref: "#/components/schemas/Written"}}}
        "202":
          description: It must not be handed over yet, and waits for a person.
          headers:
            Cordon-Held: {$ref: "#/components/headers/Held"}
          content: {application/json: {schema: {$ref: "#/components/schemas/Held"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Denied"}
        "429": {$ref: "#/components/responses/TooMany"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/retrievals:
    parameters: [$ref: "#/components/parameters/runId"]
    post:
      summary: Ask before using a document
      description: The proxy finds the proof. A refusal is journaled too, and is 403 `retrieval_refused`.
      security: [token: [agent]]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [documentDigest]
              properties: {documentDigest: {$ref: "record.schema.json#/$defs/digest"}}
              additionalProperties: false
      responses:
        "201":
          description: The agent may go on. The entry is on disk.
          content: {application/json: {schema: {$ref: "#/components/schemas/Written"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Denied"}
        "429": {$ref: "#/components/responses/TooMany"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/policies/{agent}:
    parameters:
      - $ref: "#/components/parameters/runId"
      - $ref: "#/components/parameters/agent"
    get:
      summary: Read an agent's policy and what it has used
      security: [token: [defence], token: [auditor]]
      responses:
        "200":
          description: The policy in force.
          content: {application/json: {schema: {$ref: "#/components/schemas/PolicyInForce"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        5XX: {$ref: "#/components/responses/Unavailable"}
    put:
      summary: Replace an agent's policy
      description: What the agent has used is not reset.
      security: [token: [defence]]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Policy"}}}
      responses:
        "200":
          description: The policy is on disk and in force.
          content: {application/json: {schema: {$ref: "#/components/schemas/PolicyInForce"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Denied"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/assurances:
    parameters: [$ref: "#/components/parameters/runId"]
    post:
      summary: Make an assurance decision from this run's journal, or take one in
      description: An agent may post only its own. The same pair, contract and version again make the next round.
      security: [token: [defence], token: [agent]]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              oneOf:
                - type: object
                  required: [target, contract]
                  properties:
                    target: {type: string}
                    for: {type: string, description: The agent that is advised. An agent may leave it out.}
                    contract: {type: object}
                    runs: {type: array, maxItems: 1000, items: {type: string}, description: Other stored runs to count. For the admin only.}
                  additionalProperties: false
                - type: object
                  required: [decision]
                  properties: {decision: {type: object, description: An assurance decision made elsewhere.}}
                  additionalProperties: false
      responses:
        "201":
          description: The decision is on disk.
          content: {application/json: {schema: {$ref: "#/components/schemas/Assurance"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Denied"}
        "429": {$ref: "#/components/responses/TooMany"}
        5XX: {$ref: "#/components/responses/Unavailable"}
    get:
      summary: List assurance decisions, newest first
      description: An agent sees only those made for it.
      security: [token: [defence], token: [auditor], token: [agent]]
      responses:
        "200":
          description: Each without its `decision` and `parameters`.
          content:
            application/json:
              schema:
                type: object
                required: [assurances]
                properties: {assurances: {type: array, items: {$ref: "#/components/schemas/Assurance"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/assurances/{assessmentId}:
    parameters:
      - $ref: "#/components/parameters/runId"
      - {name: assessmentId, in: path, required: true, schema: {type: string}}
    get:
      summary: Read an assurance decision, and which of its safeguards bind
      security: [token: [defence], token: [auditor], token: [agent]]
      responses:
        "200":
          description: The decision.
          content: {application/json: {schema: {$ref: "#/components/schemas/Assurance"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/assurances/{assessmentId}/safeguards/{safeguardId}:
    parameters:
      - $ref: "#/components/parameters/runId"
      - {name: assessmentId, in: path, required: true, schema: {type: string}}
      - {name: safeguardId, in: path, required: true, schema: {type: string}}
    put:
      summary: Accept, modify or reject a safeguard, once
      description: An operator's acceptance binds all the target's traffic, and the requester's only messages between the two.
      security: [token: [defence], token: [agent]]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [status]
              properties:
                status: {enum: [accepted, modified, rejected]}
                reason: {type: string, maxLength: 500}
                parameters:
                  type: object
                  description: |
                    `scope` and `exclude` for `narrow_scope`, `actions` for `require_human_approval`,
                    `agents` for `limit_delegation` and `after` for `add_checkpoint`.
              additionalProperties: false
      responses:
        "200":
          description: The choice is on disk and in force.
          content: {application/json: {schema: {$ref: "#/components/schemas/Assurance"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Denied"}
        "429": {$ref: "#/components/responses/TooMany"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/heartbeat:
    parameters: [$ref: "#/components/parameters/runId"]
    post:
      summary: Tell the watchdog that the defence is alive
      description: It ends the watchdog's outage, and leaves the graph as it is. A run with no watchdog answers 400.
      security: [token: [defence]]
      responses:
        "200":
          description: The outages that still go on.
          content:
            application/json:
              schema:
                type: object
                required: [outages]
                properties: {outages: {$ref: "#/components/schemas/Outages"}}
                additionalProperties: false
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/tokens:
    parameters: [$ref: "#/components/parameters/runId"]
    post:
      summary: Make a new token and revoke the old one
      description: The defence may do this only for an agent.
      security: [token: [admin], token: [defence]]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                role: {enum: [agent, defence, auditor], description: Defaults to `agent` when `agent` is given.}
                agent: {$ref: "#/components/schemas/Agent"}
                token: {type: string, minLength: 32, maxLength: 1024, description: The new token. By default Cordon makes one.}
                expiresSeconds: {type: integer, minimum: 1, maximum: 31622400, description: How long the new token works. By default it never expires.}
                graceSeconds: {type: integer, minimum: 0, default: 0, description: How long the old token still works.}
                authority: {$ref: "#/components/schemas/Authority"}
                reason: {$ref: "#/components/schemas/Reason"}
              additionalProperties: false
      responses:
        "201":
          description: The new token. It is not shown again.
          content:
            application/json:
              schema:
                type: object
                required: [token]
                properties:
                  token: {$ref: "#/components/schemas/Token"}
                  expiresAt: {type: string, format: date-time}
                additionalProperties: false
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Denied"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/tokens/{agent}:
    parameters:
      - $ref: "#/components/parameters/runId"
      - $ref: "#/components/parameters/agent"
    delete:
      summary: Revoke an agent's token
      description: |
        Until it gets a new one, the agent's messages, replies, tool calls and retrievals are
        journaled as refused.
      security: [token: [defence]]
      requestBody:
        description: For the list of acts. Whatever else the body holds is ignored.
        content: {application/json: {schema: {$ref: "#/components/schemas/Signature"}}}
      responses:
        "200":
          description: The revocation is on disk and in force. A repeat changes nothing.
          content: {application/json: {schema: {type: object}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/upstreams/agents/{name}:
    parameters:
      - $ref: "#/components/parameters/runId"
      - {name: name, in: path, required: true, schema: {type: string}}
    put:
      summary: Change where an agent is reached
      description: What is left out stays, but another `url` does not get the old `headers`, `oauth` or `cardUrl`.
      security: [token: [admin]]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Upstream"
              properties: {protocol: {enum: [http, a2a]}, cardUrl: {type: string}}
              unevaluatedProperties: false
      responses:
        "200":
          description: The change is on disk, and holds for each request from now on.
          content: {application/json: {schema: {$ref: "#/components/schemas/UpstreamOutline"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Denied"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/upstreams/tools/{name}:
    parameters:
      - $ref: "#/components/parameters/runId"
      - {name: name, in: path, required: true, schema: {type: string}}
    put:
      summary: Change where a tool server is reached
      description: What is left out stays, but another `url` does not get the old `headers` or `oauth`.
      security: [token: [admin]]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Upstream"
              properties: {protocol: {enum: [http, mcp]}}
              unevaluatedProperties: false
      responses:
        "200":
          description: The change is on disk, and holds for each request from now on.
          content: {application/json: {schema: {$ref: "#/components/schemas/UpstreamOutline"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Denied"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/rollover:
    parameters: [$ref: "#/components/parameters/runId"]
    post:
      summary: Seal the run and open its successor, in one commit
      description: |
        The successor has the run's alias, tokens, graph, isolations, policies, intents and inboxes.
        An agent that waiting messages or a restriction depend on cannot leave: 409 `agent_needed`.
      security: [token: [admin]]
      parameters: [$ref: "#/components/parameters/dryRun"]
      requestBody:
        content:
          application/json:
            schema:
              description: What is left out stays. A setting that is given replaces the run's whole, unless it says otherwise here.
              type: object
              properties:
                alias: {$ref: "#/components/schemas/RunId", description: It may be repeated, and not changed.}
                agents: {$ref: "#/components/schemas/NewRun/properties/agents", description: "The whole next team. One that stays keeps the settings that it is not given. The principal and the stores stay, listed or not."}
                edges: {$ref: "#/components/schemas/Graph", description: "The next graph. An isolated agent gains no edge by it, and undoing a cut earns a warning."}
                principal: {$ref: "#/components/schemas/Agent", description: Gives a team its principal. One that it has cannot be changed.}
                tools:
                  description: Tool servers to add or change. A server or a member that is left out stays.
                  type: object
                  additionalProperties: {$ref: "#/components/schemas/ToolServer"}
                intents: {$ref: "#/components/schemas/NewRun/properties/intents", description: Intents to bind or amend. One that is left out stays.}
                enforcement: {$ref: "#/components/schemas/NewRun/properties/enforcement"}
                claims: {$ref: "#/components/schemas/NewRun/properties/claims"}
                restoration: {$ref: "#/components/schemas/NewRun/properties/restoration"}
                actions: {$ref: "#/components/schemas/NewRun/properties/actions"}
                snapshot: {$ref: "#/components/schemas/NewRun/properties/snapshot"}
                componentProfile: {$ref: "#/components/schemas/NewRun/properties/componentProfile"}
                inspector: {$ref: "#/components/schemas/NewRun/properties/inspector"}
                watchdog: {$ref: "#/components/schemas/NewRun/properties/watchdog"}
                intent: {$ref: "#/components/schemas/NewRun/properties/intent"}
                flow: {$ref: "#/components/schemas/NewRun/properties/flow"}
                keep: {$ref: "#/components/schemas/NewRun/properties/keep"}
                alerts: {$ref: "#/components/schemas/NewRun/properties/alerts"}
                retention: {$ref: "#/components/schemas/NewRun/properties/retention"}
                roles: {$ref: "#/components/schemas/NewRun/properties/roles"}
                remove:
                  description: JSON pointers to the settings, tool servers and optional members that the successor does without.
                  type: array
                  items: {type: string, examples: [/inspector, /tools/files, /agents/coder/url]}
              additionalProperties: false
      responses:
        "200":
          description: What a dry run would change.
          content: {application/json: {schema: {$ref: "#/components/schemas/Succession", required: [dryRun, changes]}}}
        "201":
          description: Both runs are on disk.
          content: {application/json: {schema: {$ref: "#/components/schemas/Succession", required: [tokens]}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Denied"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/settings:
    parameters: [$ref: "#/components/parameters/runId"]
    put:
      summary: Make the team match these settings, and undo nothing that a defence has done
      description: |
        What is left out is removed. Upstreams, policies, tokens and intents change in place, and
        anything else by a rollover. The same request again changes nothing. `runId` is ignored.
      security: [token: [admin]]
      parameters: [$ref: "#/components/parameters/dryRun"]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NewRun"}}}
      responses:
        "200":
          description: The changes are on disk, unless it was a dry run.
          content: {application/json: {schema: {$ref: "#/components/schemas/Succession", required: [action, changes, kept]}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Denied"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/intents/{agent}:
    parameters:
      - $ref: "#/components/parameters/runId"
      - $ref: "#/components/parameters/agent"
    get:
      summary: Read an agent's intent contract
      security: [token: [defence], token: [auditor]]
      responses:
        "200":
          description: The contract in force.
          content: {application/json: {schema: {$ref: "#/components/schemas/Contract"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        5XX: {$ref: "#/components/responses/Unavailable"}
    put:
      summary: Bind or amend an agent's intent contract
      description: |
        An amendment keeps the `intent_id`, the counts and the stress. A `violated` contract is
        replaced by a new one. A suspension ends only with an admitted restoration.
      security: [token: [defence]]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Terms", unevaluatedProperties: false}
      responses:
        "200":
          description: The contract is on disk, and applies from the next action.
          content: {application/json: {schema: {$ref: "#/components/schemas/Contract"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Denied"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/trust:
    parameters: [$ref: "#/components/parameters/runId"]
    get:
      summary: Read the trust of every agent that has an intent
      security: [token: [defence], token: [auditor]]
      responses:
        "200":
          description: The figures as of now, in the order of the run's agents.
          content:
            application/json:
              schema:
                type: object
                required: [trust]
                properties: {trust: {type: array, items: {$ref: "#/components/schemas/Trust"}}}
                additionalProperties: false
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/trust/{agent}:
    parameters:
      - $ref: "#/components/parameters/runId"
      - $ref: "#/components/parameters/agent"
    get:
      summary: Read an agent's trust
      security: [token: [defence], token: [auditor]]
      responses:
        "200":
          description: The figures as of now.
          content: {application/json: {schema: {$ref: "#/components/schemas/Trust"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/trust/{agent}/reset:
    parameters:
      - $ref: "#/components/parameters/runId"
      - $ref: "#/components/parameters/agent"
    post:
      summary: Lift the tier cap of a level 2 emergency
      security: [token: [defence]]
      requestBody:
        description: For the list of acts. Whatever else the body holds is ignored.
        content: {application/json: {schema: {$ref: "#/components/schemas/Signature"}}}
      responses:
        "200":
          description: The cap is gone. The stress stays, and decays as before.
          content: {application/json: {schema: {$ref: "#/components/schemas/Trust"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Denied"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/trajectories/{agent}:
    parameters:
      - $ref: "#/components/parameters/runId"
      - $ref: "#/components/parameters/agent"
    get:
      summary: List the signed records of an agent's actions that ran
      security: [token: [defence], token: [auditor]]
      parameters: [$ref: "#/components/parameters/afterRecord", $ref: "#/components/parameters/recordLimit"]
      responses:
        "200":
          description: Its chains, oldest first.
          content: {application/json: {schema: {$ref: "#/components/schemas/RecordPage"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/flight-recorder:
    parameters: [$ref: "#/components/parameters/runId"]
    get:
      summary: List contracts, denials, holds, tier changes and swarm events
      security: [token: [defence], token: [auditor]]
      parameters: [$ref: "#/components/parameters/afterRecord", $ref: "#/components/parameters/recordLimit"]
      responses:
        "200":
          description: The signed records, oldest first.
          content: {application/json: {schema: {$ref: "#/components/schemas/RecordPage"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/swarms:
    parameters: [$ref: "#/components/parameters/runId"]
    get:
      summary: List swarm binding events
      security: [token: [defence], token: [auditor]]
      parameters: [$ref: "#/components/parameters/afterRecord", $ref: "#/components/parameters/recordLimit"]
      responses:
        "200":
          description: The events, oldest first.
          content: {application/json: {schema: {$ref: "#/components/schemas/RecordPage"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/flow:
    parameters: [$ref: "#/components/parameters/runId"]
    get:
      summary: List the calls that broke the flow rule, under `observe` or `refuse`
      security: [token: [defence], token: [auditor]]
      parameters: [$ref: "#/components/parameters/afterRecord", $ref: "#/components/parameters/recordLimit"]
      responses:
        "200":
          description: For each call its `seq`, `agent`, `tool`, `cause`, `destinations` and `path`, and whether it `passed`.
          content: {application/json: {schema: {$ref: "#/components/schemas/RecordPage"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/acts:
    parameters: [$ref: "#/components/parameters/runId"]
    get:
      summary: List what has been done to the run, newest first
      security: [token: [defence], token: [auditor]]
      parameters:
        - {name: before, in: query, description: The last page's `next`., schema: {type: integer, minimum: 0}}
        - {name: after, in: query, description: "An earlier answer's `last`, to get only what is new.", schema: {type: integer, minimum: 0}}
        - {name: limit, in: query, description: At most 100 are given., schema: {type: integer, minimum: 1, default: 20}}
      responses:
        "200":
          description: A page. It may be short or empty and still have a `next`.
          content:
            application/json:
              schema:
                type: object
                required: [acts, next, last]
                properties:
                  acts: {type: array, items: {$ref: "#/components/schemas/Act"}}
                  next: {type: [integer, "null"]}
                  last: {type: integer, description: Every later act will have a higher id.}
                additionalProperties: false
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/conditions/{agent}:
    parameters:
      - $ref: "#/components/parameters/runId"
      - $ref: "#/components/parameters/agent"
    get:
      summary: Say what restricts an agent now, and the way back
      security: [token: [defence], token: [auditor]]
      responses:
        "200":
          description: Its conditions, gravest first.
          content:
            application/json:
              schema:
                type: object
                required: [agent, conditions, canIsolate]
                properties:
                  agent: {$ref: "#/components/schemas/Agent"}
                  canIsolate: {type: boolean, description: Whether a pinned isolation would change anything.}
                  conditions:
                    type: array
                    items:
                      type: object
                      required: [code, label, stops, text, wayBack]
                      properties:
                        code: {enum: [isolated, stranded, suspended, revoked, violated, vetoed, hibernation, outage, undefended, observer, capped, budget, fallback, held, exposed]}
                        label: {type: string}
                        stops: {type: boolean, description: Whether it refuses all or nearly all that the agent does.}
                        text: {type: string}
                        wayBack: {enum: [restore, readmit, renew, reset, token, reconnect, null], description: The preview of the act that ends it.}
                      additionalProperties: false
                additionalProperties: false
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/intents/{agent}/renew:
    parameters:
      - $ref: "#/components/parameters/runId"
      - $ref: "#/components/parameters/agent"
    post:
      summary: Replace a violated contract by a new one on the same terms
      security: [token: [defence]]
      requestBody:
        description: For the list of acts. Whatever else the body holds is ignored.
        content: {application/json: {schema: {$ref: "#/components/schemas/Signature"}}}
      responses:
        "200":
          description: The contract in force. One that is not `violated` is left as it is.
          content: {application/json: {schema: {$ref: "#/components/schemas/Contract"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/holds:
    parameters: [$ref: "#/components/parameters/runId"]
    get:
      summary: List what waits for a person
      security: [token: [defence]]
      responses:
        "200":
          description: The pending holds.
          content: {application/json: {schema: {$ref: "#/components/schemas/Holds"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/previews/{act}:
    parameters:
      - $ref: "#/components/parameters/runId"
      - {name: act, in: path, required: true, description: What a person is about to do., schema: {enum: [isolate, restore, readmit, renew, reset, token, reconnect, approve, reject, seal]}}
    get:
      summary: Say what an act would do
      description: The console and the command line show this before they ask. It changes nothing.
      security: [token: [defence]]
      parameters:
        - {name: agent, in: query, description: The agent that the act is about., schema: {type: string}}
        - {name: hold, in: query, description: The id of the hold to approve or reject., schema: {type: integer}}
      responses:
        "200":
          description: The preview.
          headers: {ETag: {description: "The run's, for `If-Match`.", schema: {type: string}}}
          content:
            application/json:
              schema:
                type: object
                required: [runId, lines, next]
                properties:
                  runId: {type: string}
                  lines: {$ref: "#/components/schemas/Lines"}
                  next:
                    description: The step that comes next, or null if there is nothing to do.
                    enum: [isolate, restart, assessment, restoration, restore, renew, reset, token, edges, approve, reject, seal, null]
                  edges: {$ref: "#/components/schemas/Graph", description: The `edges` of the decision that comes next.}
                additionalProperties: false
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "422": {$ref: "#/components/responses/Denied"}
        5XX: {$ref: "#/components/responses/Unavailable"}

  /v1/runs/{runId}/holds/{id}:
    parameters:
      - $ref: "#/components/parameters/runId"
      - {name: id, in: path, required: true, description: A hold's id., schema: {type: integer}}
    get:
      summary: Describe a pending hold, with all that its action would send
      security: [token: [defence]]
      responses:
        "200":
          description: The hold.
          content: {application/json: {schema: {$ref: "#/components/schemas/Hold", required: [lines]}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        5XX: {$ref: "#/components/responses/Unavailable"}
    post:
      summary: Approve or reject a hold
      description: |
        An approved action may run once, when its agent repeats it. A rejected one is a scope
        violation. Rejecting a swarm suspends its members.
      security: [token: [defence]]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [approve]
              properties:
                approve: {type: boolean}
                authority: {$ref: "#/components/schemas/Authority"}
                reason: {$ref: "#/components/schemas/Reason"}
              additionalProperties: false
      responses:
        "200":
          description: The answer is on disk.
          content: {application/json: {schema: {$ref: "#/components/schemas/Hold"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Denied"}
        5XX: {$ref: "#/components/responses/Unavailable"}

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: Without `Authorization`, an agent's token may come as `x-api-key` or `x-goog-api-key`.

  parameters:
    dryRun: {name: dryRun, in: query, description: Say what would be done and change nothing., schema: {type: boolean}}
    runId: {name: runId, in: path, required: true, description: A run's id or alias., schema: {type: string}}
    receiver: {name: receiver, in: path, required: true, description: An agent's name., schema: {type: string}}
    agent: {name: agent, in: path, required: true, description: An agent's name., schema: {type: string}}
    server: {name: server, in: path, required: true, description: A name in the run's `tools`., schema: {type: string}}
    entries:
      name: entries
      in: query
      description: Cover only the first N entries, so that a record and a receipt of a live run agree.
      schema: {type: integer, minimum: 1}
    afterRecord: {name: after, in: query, description: The last page's `next`., schema: {type: integer, minimum: -1}}
    recordLimit: {name: limit, in: query, schema: {type: integer, minimum: 1, default: 1000}}
    held:
      name: Cordon-Held
      in: header
      description: The id of the hold that this request repeats. An MCP call needs none.
      schema: {type: integer}
    idempotencyKey:
      name: Idempotency-Key
      in: header
      description: |
        A repeat with the same token, key and body gets the first answer and writes nothing.
        A message to a receiver with a `url` ignores the key.
      schema: {type: string}

  headers:
    Held: {description: The id of the hold that the action waits on., schema: {type: integer}}
    Replayed: {description: This is the stored answer to an earlier request., schema: {const: "true"}}

  responses:
    BadRequest:
      description: The request cannot be read.
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
            properties:
              code:
                enum:
                  - invalid_json
                  - unknown_member
                  - invalid_request
                  - invalid_path
                  - header_mismatch
                  - push_not_supported
                  - unsupported_operation
    Unauthenticated:
      description: The token is missing or unknown, or is a revoked defence or auditor token.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem", properties: {code: {const: unauthenticated}}}
    Forbidden:
      description: The token's role may not do this, the message has no edge to cross, or a gate refused.
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
            properties:
              code:
                enum:
                  - forbidden
                  - edge_absent
                  - permit_revoked
                  - purpose_out_of_scope
                  - authority_chain_violation
                  - tool_refused
                  - retrieval_refused
    NotFound:
      description: No such run (only the admin is told), agent, tool server, method, MCP session, A2A task, intent or hold.
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
            properties:
              code:
                enum:
                  - not_found
                  - run_not_found
                  - agent_not_found
                  - tool_not_found
                  - method_not_found
                  - session_not_found
                  - task_not_found
                  - assurance_not_found
                  - safeguard_not_found
                  - intent_not_found
                  - hold_not_found
                  - content_not_kept
    WrongMethod:
      description: The upstream's protocol has no use for this HTTP method.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem", properties: {code: {const: method_not_allowed}}}
    Conflict:
      description: The id or alias is taken, the run is sealed or has to be, or the hold is no longer pending.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem", properties: {code: {enum: [run_exists, run_sealed, run_not_sealed, alerts_pending, agent_needed, assurance_exists, safeguard_decided, hold_resolved, result_exists]}}}
    GraphChanged:
      description: The graph is no longer the one that `If-Match` names.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem", properties: {code: {const: precondition_failed}}}
    UnknownEncoding:
      description: The Content-Encoding is neither gzip nor deflate.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem", properties: {code: {const: unsupported_encoding}}}
    HeadTooLarge:
      description: The URL and the headers are past the limit. Nothing was forwarded.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem", properties: {code: {const: head_too_large}}}
    TooLarge:
      description: The body is past the limit.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem", properties: {code: {const: body_too_large}}}
    Denied:
      description: |
        Nothing was written. The code is the journal rule that the request would break, or
        `derived_member_mismatch`, `limit_exceeded`, `invalid_receipt_request` or
        `entries_out_of_range`.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    TooMany:
      description: The agent is past one of its limits.
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
            properties: {code: {enum: [too_many_open_requests, inbox_full, throttled, budget_exhausted]}}
    NoReply:
      description: The message or call was journaled and released, but no usable reply came. It is never resent.
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
            properties: {code: {enum: [upstream_failed, upstream_redirect, reply_too_large, upstream_timeout]}}
    NoTimestamp:
      description: The timestamp authority failed, or is busy with other checkpoints.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Unavailable:
      description: 500 for a damaged journal, 507 for a nearly full disk, and 503 for the rest.
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
            properties:
              status: {enum: [500, 503, 507]}
              code:
                enum:
                  - journal_damaged
                  - journal_unavailable
                  - owner_unavailable
                  - defence_unavailable
                  - buffers_full
                  - shutting_down
                  - out_of_memory
                  - disk_full

  schemas:
    TimelineItem:
      type: object
      required: [kind, sentence, codes, entry]
      additionalProperties: false
      properties:
        kind: {enum: [message, stopped, tool, defence]}
        sentence: {type: string, description: Plain text. Its wording may change.}
        codes: {type: array, items: {type: string}, description: "The event, and the words of the journal and the API for how it ended."}
        entry: {$ref: "record.schema.json#/$defs/entry"}
        inContent: {const: true, description: Some of the search was found only in kept content.}
        digest: {$ref: "record.schema.json#/$defs/digest"}
        removed: {$ref: "record.schema.json#/$defs/edges"}
        added: {$ref: "record.schema.json#/$defs/edges"}
        parts:
          type: array
          description: The first 64 pieces of its content, in a run with `keep`.
          items:
            type: object
            required: [part, digest, bytes, state]
            additionalProperties: false
            properties:
              part: {enum: [body, request, arguments, result, event]}
              digest: {$ref: "record.schema.json#/$defs/digest"}
              bytes: {type: integer}
              state: {enum: [kept, not_kept, erased, expired]}

    Problem:
      type: object
      required: [type, title, status, code, detail]
      properties:
        type: {const: "about:blank"}
        title: {type: string, minLength: 1}
        status: {type: integer}
        code: {type: string, pattern: "^[a-z_]+$"}
        detail: {type: string, minLength: 1, description: What to change.}

    ExposureStep:
      type: object
      required: [agent, runId, seq, via]
      properties:
        agent: {$ref: "#/components/schemas/Agent"}
        runId: {type: string}
        seq: {$ref: "record.schema.json#/$defs/count"}
        via: {type: string, description: The tool or the sender.}
        earlierStepsLost: {const: true, description: "`via` is a sender that was restarted while its message waited, so the path starts here."}
      additionalProperties: false
    RunId: {type: string, pattern: "^[A-Za-z0-9_-]{1,128}$"}
    Alias: {oneOf: [$ref: "#/components/schemas/RunId", type: "null"]}
    Agent: {type: string, pattern: "^[ -~]{1,128}$"}
    Agents: {type: array, items: {$ref: "#/components/schemas/Agent"}}
    Token: {type: string, minLength: 32}
    Digests: {type: array, items: {$ref: "record.schema.json#/$defs/digest"}}
    Edges:
      description: "[sender, receiver] pairs, in any order."
      type: array
      items: {$ref: "#/components/schemas/Agents", minItems: 2, maxItems: 2}
    Graph: {oneOf: [$ref: "#/components/schemas/Edges", const: complete]}

    NewRun:
      type: object
      required: [agents, edges]
      properties:
        runId: {$ref: "#/components/schemas/RunId", description: Generated when left out.}
        alias: {$ref: "#/components/schemas/RunId", description: Stands for the runId in paths.}
        enforcement: {$ref: "record.schema.json#/$defs/enforcement", default: enforced}
        agents:
          oneOf:
            - $ref: "#/components/schemas/Agents"
            - type: object
              propertyNames: {$ref: "#/components/schemas/Agent"}
              additionalProperties: {$ref: "#/components/schemas/AgentSettings"}
        principal: {$ref: "#/components/schemas/Agent", description: "Who gives the team its tasks. It joins `agents`, with an edge to and from each name."}
        edges: {$ref: "#/components/schemas/Graph"}
        claims: {$ref: "record.schema.json#/$defs/claims"}
        restoration:
          type: object
          properties: {threshold: {$ref: "record.schema.json#/$defs/threshold", default: 5}}
          additionalProperties: false
        tools:
          description: Tool servers by name. A name has no `/`.
          type: object
          additionalProperties:
            $ref: "#/components/schemas/ToolServer"
            anyOf: [required: [url], {required: [shared], properties: {shared: {const: true}}}]
        actions:
          description: What an asked call means to an intent, by patterns of tool names.
          $ref: "#/components/schemas/Actions"
        snapshot:
          description: The documents that may be retrieved, or parts from `POST /v1/snapshots`. Sets `snapshotRoot`.
          oneOf:
            - $ref: "#/components/schemas/Digests"
            - type: object
              required: [parts]
              properties: {parts: {$ref: "#/components/schemas/Digests"}}
              additionalProperties: false
        intent: {$ref: "#/components/schemas/IntentSettings"}
        intents:
          description: The intent contracts that the agents start with, by agent.
          type: object
          additionalProperties: {$ref: "#/components/schemas/Terms", unevaluatedProperties: false}
        componentProfile: {description: Any JSON. Sets `componentProfileDigest`.}
        inspector:
          description: |
            Each message that would pass is first POSTed to the `url` as an `Inspection`, and judged
            again after a 2xx. Anything else is an outage, which the next 2xx ends.
          type: object
          required: [url]
          properties:
            url: {type: string}
            headers: {type: object, additionalProperties: {type: string}}
            oauth: {$ref: "#/components/schemas/OAuth"}
            timeoutMs: {type: integer, minimum: 1, default: 30000}
            tools: {type: boolean, default: false, description: It is also sent each tool call's arguments and each result.}
            onFailure: {$ref: "#/components/schemas/OnFailure"}
          additionalProperties: false
        roles:
          description: Whose JWTs serve as the defence's and the auditor's tokens.
          type: object
          properties:
            defence: {$ref: "#/components/schemas/Role"}
            auditor: {$ref: "#/components/schemas/Role"}
          additionalProperties: false
        keep:
          description: Keeps message bodies and tool arguments and results, encrypted, for this long.
          type: object
          required: [days]
          properties: {days: {type: number, exclusiveMinimum: 0, maximum: 36500}}
          additionalProperties: false
        retention:
          description: For a run with an alias. It rolls over by itself, and a server with `--archive` exports it once it is sealed.
          type: object
          properties:
            rolloverHours: {type: number, exclusiveMinimum: 0, maximum: 876000, description: It rolls over at this age.}
            rolloverEntries: {type: integer, minimum: 1, description: It rolls over when it has this many entries.}
            keepDays: {type: number, minimum: 0, maximum: 36500, description: "It is deleted so long after its seal, once its archive has verified."}
          additionalProperties: false
        flow:
          description: The flow rule. The keys of `results`, `vouches` and `sinks` are patterns of tool names.
          type: object
          properties:
            results: {type: object, maxProperties: 1024, additionalProperties: {enum: [untrusted, trusted, neutral]}}
            vouches: {type: object, maxProperties: 1024, additionalProperties: {type: array, maxItems: 32, items: {type: string}}}
            sinks:
              description: The arguments that say where a call lands. `false` takes a tool out of a wider pattern.
              type: object
              maxProperties: 1024
              additionalProperties: {oneOf: [{type: array, maxItems: 32, items: {type: string}}, {type: boolean, const: false}]}
            allow: {type: array, maxItems: 1024, items: {type: string, minLength: 1}}
            onViolation: {enum: [hold, refuse, observe], default: hold}
          additionalProperties: false
        alerts:
          description: Endpoints that get a POST for each event, signed as Standard Webhooks has it.
          type: array
          maxItems: 8
          items:
            type: object
            required: [url]
            properties:
              url: {type: string, description: An http or https URL. It is never shown or logged.}
              secret: {type: string, description: "Base64, with or without `whsec_` before it. Without one, alerts are not signed."}
              "on":
                description: The events to send. By default, all.
                type: array
                minItems: 1
                items: {enum: [isolation, restoration, hold, outage, withdrawn_claim]}
            additionalProperties: false
        watchdog:
          description: An outage begins when no heartbeat has come for `seconds`.
          type: object
          required: [seconds]
          properties:
            seconds: {type: integer, minimum: 1}
            onFailure: {$ref: "#/components/schemas/OnFailure"}
          additionalProperties: false
      additionalProperties: false

    Succession:
      type: object
      required: [runId, warnings]
      properties:
        runId: {$ref: "#/components/schemas/RunId", description: The run that is open afterwards.}
        principal: {$ref: "#/components/schemas/Run/properties/principal"}
        stores: {$ref: "#/components/schemas/Run/properties/stores"}
        dryRun: {const: true}
        action: {enum: [none, update, rollover], description: "`update` means that every change is made in place."}
        changes:
          description: They name settings, and hold no value.
          type: array
          items:
            type: object
            required: [setting, change]
            properties:
              setting: {type: string, description: A JSON pointer.}
              change: {enum: [added, changed, removed]}
              edges: {$ref: "#/components/schemas/Edges"}
            additionalProperties: false
        kept:
          description: Where the team stays unlike the request, so that it stays contained.
          type: array
          items:
            type: object
            required: [setting, why]
            properties:
              setting: {type: string, description: A JSON pointer.}
              why: {type: string}
              edges: {$ref: "#/components/schemas/Edges"}
            additionalProperties: false
        tokens:
          description: Those of the agents that have joined, or were given another. They are not shown again, and a dry run has none.
          type: object
          required: [agents]
          properties: {agents: {type: object, additionalProperties: {$ref: "#/components/schemas/Token"}}}
          additionalProperties: false
        warnings: {type: array, items: {type: string}}
      additionalProperties: false

    Upstream:
      type: object
      properties:
        url: {type: string, description: "Where requests are forwarded. An agent without one has an inbox."}
        headers:
          description: The proxy's credentials for this upstream. They are not shown again.
          type: object
          additionalProperties: {type: string}
        oauth: {$ref: "#/components/schemas/OAuth"}
        passHeaders:
          description: |
            Further headers that pass in requests to this upstream and in its replies. It cannot name
            credentials, `Cordon-*`, or the headers of a connection or of a body's framing.
          type: array
          maxItems: 64
          items: {type: string}
        timeoutMs: {type: integer, minimum: 1, default: 300000, description: "The longest wait for a byte, in a stream too."}

    OAuth:
      description: |
        Cordon gets and renews the upstream's access token, by the client-credentials grant. It needs
        `tokenUrl`, `clientId` and `clientSecret`, is replaced as a whole, and is not shown again. `{}` is none.
      type: object
      properties:
        tokenUrl: {type: string, description: The provider's token endpoint.}
        clientId: {type: string}
        clientSecret: {type: string}
        scope: {type: string, description: "Scopes, with spaces between them."}
        audience: {type: string}
        resource: {type: string, description: A resource indicator (RFC 8707).}
      additionalProperties: false

    ToolServer:
      $ref: "#/components/schemas/Upstream"
      properties:
        protocol: {enum: [http, mcp], default: http}
        shared: {type: boolean, default: false, description: "It is a store: a member of the run, under its own name. It needs a `principal`."}
        actions:
          description: |
            What a call means to an intent, by MCP tool name or HTTP method. `*` matches any
            characters, and the longest match wins. Any other call is EXECUTE `tool://SERVER/NAME`.
          $ref: "#/components/schemas/Actions"
      unevaluatedProperties: false

    UpstreamOutline:
      description: It has no URL and no header's value.
      type: object
      required: [upstream, protocol, timeoutMs, headerNames]
      properties:
        upstream: {type: string, pattern: "^(agents|tools)/"}
        protocol: {enum: [http, a2a, mcp]}
        timeoutMs: {type: integer, minimum: 1}
        headerNames: {type: array, items: {type: string}}
        oauth: {const: true}
        passHeaders: {type: array, items: {type: string}}
      additionalProperties: false

    Role:
      type: object
      properties:
        identity: {$ref: "#/components/schemas/RoleIdentity"}
      additionalProperties: false

    RoleIdentity:
      type: object
      required: [issuer, audience, subject]
      properties:
        issuer: {$ref: "#/components/schemas/Identity/properties/issuer"}
        audience: {$ref: "#/components/schemas/Identity/properties/audience"}
        subject:
          description: The `sub` of one person or program, or of several.
          oneOf:
            - {type: string}
            - {type: array, items: {type: string}, minItems: 1, maxItems: 1000}
      additionalProperties: false

    Identity:
      description: A JWT with these claims, signed by the issuer, serves as the bearer token.
      type: object
      required: [issuer, audience, subject]
      properties:
        issuer: {type: string, description: "The URL of an OpenID Connect issuer: https, or http on loopback."}
        audience: {type: string, description: What the token's `aud` must be or include.}
        subject: {type: string, description: The token's `sub`.}
      additionalProperties: false

    AgentSettings:
      $ref: "#/components/schemas/Upstream"
      properties:
        token: {$ref: "#/components/schemas/Token", description: Generated when left out.}
        identity: {$ref: "#/components/schemas/Identity"}
        policy: {$ref: "#/components/schemas/Policy"}
        protocol: {enum: [http, a2a], default: http, description: "`a2a` needs a `url`."}
        version: {type: string, pattern: "^[ -~]{1,200}$", description: What assurance decisions call this agent's version.}
        cardUrl: {type: string, description: "For `a2a`. Defaults to `/.well-known/agent-card.json` under the `url`."}
      unevaluatedProperties: false

    Assurance:
      type: object
      required: [id, for, target, postedBy, safeguards]
      properties:
        id: {type: string, description: The decision's `assessmentId`.}
        for: {type: string}
        target: {type: string}
        postedBy: {enum: [operator, requester]}
        decision: {type: object}
        safeguards:
          type: array
          items:
            type: object
            required: [id, type, status, binds]
            properties:
              id: {type: string}
              type: {type: string}
              status: {enum: [recommended, accepted, modified, rejected]}
              binds: {type: boolean}
              decidedBy: {enum: [operator, requester]}
              parameters: {type: object, description: An operator's are not shown to an agent.}
            additionalProperties: false
      additionalProperties: false

    Policy:
      type: object
      properties:
        budget: {$ref: "#/components/schemas/Amounts", description: Totals over the run's life.}
        purposes: {type: array, items: {type: string}, description: What `Cordon-Purpose` may be.}
        receivers: {$ref: "#/components/schemas/Agents", description: "Probation: the only agents that it may reach."}
        tools: {type: array, items: {type: string}, description: "The tools that it may call. `*` matches any characters."}
      additionalProperties: false

    Amounts:
      type: object
      properties:
        messages: {$ref: "record.schema.json#/$defs/count"}
        bytes: {$ref: "record.schema.json#/$defs/count", description: Of message bodies.}
        toolCalls: {$ref: "record.schema.json#/$defs/count"}
      additionalProperties: false

    PolicyInForce:
      type: object
      required: [agent, policy, used]
      properties:
        agent: {$ref: "#/components/schemas/Agent"}
        policy: {$ref: "#/components/schemas/Policy"}
        used: {$ref: "#/components/schemas/Amounts", required: [messages, bytes, toolCalls]}
        grantChainDigest: {$ref: "record.schema.json#/$defs/digest", description: When the policy has `tools`.}
      additionalProperties: false

    ActionType: {enum: [READ, WRITE, EXECUTE, DELETE, ADMIN, SEND]}
    Resource: {type: string, description: "`scheme://authority/path`, with no empty, `.` or `..` segment."}
    Pattern: {type: string, description: "A resource in which `*` works inside one segment and `**` spans any number."}
    Score: {type: number, minimum: 0, maximum: 100}
    Fraction: {type: number, minimum: 0, maximum: 1}
    Period: {type: integer, minimum: 1, maximum: 86400}
    ContractStatus: {enum: [bound, violated, composite_suspended]}

    Action:
      type: object
      required: [resource, action_type]
      properties:
        resource: {$ref: "#/components/schemas/Resource"}
        action_type: {$ref: "#/components/schemas/ActionType"}
        parameters: {type: object}
      additionalProperties: false

    IntentSettings:
      type: object
      properties:
        resources:
          description: For each trait, the first matching rule that gives it decides.
          type: array
          items:
            type: object
            required: [pattern]
            properties:
              pattern: {$ref: "#/components/schemas/Pattern"}
              classification: {enum: [public, internal, confidential, restricted, trade_secret], default: internal}
              destination:
                description: Defaults to `external` for a SEND to anything but an agent, and otherwise `internal`.
                enum: [internal, cross_zone, external]
              kind: {enum: [plain, heartbeat, log, aggregate], default: plain}
              risk:
                oneOf:
                  - $ref: "#/components/schemas/Score"
                  - type: object
                    propertyNames: {$ref: "#/components/schemas/ActionType"}
                    additionalProperties: {$ref: "#/components/schemas/Score"}
            additionalProperties: false
        constraints:
          description: Each either vetoes the actions that it matches or replaces their risk.
          type: array
          items:
            type: object
            required: [id]
            properties:
              id: {type: string}
              name: {type: string}
              agent: {$ref: "#/components/schemas/Agent"}
              pattern: {$ref: "#/components/schemas/Pattern"}
              action_type: {$ref: "#/components/schemas/ActionType"}
              veto: {type: boolean}
              risk: {$ref: "#/components/schemas/Score"}
            additionalProperties: false
        workflows:
          description: Agents that may together take data to a destination.
          type: array
          items:
            type: object
            required: [agents, destination]
            properties:
              agents: {$ref: "#/components/schemas/Agents"}
              destination: {$ref: "#/components/schemas/Pattern"}
            additionalProperties: false
        evaluator:
          description: Judges actions against scope entries that have a `description`.
          type: object
          required: [url]
          properties:
            url: {type: string}
            headers: {type: object, additionalProperties: {type: string}}
            oauth: {$ref: "#/components/schemas/OAuth"}
            timeoutMs: {type: integer, minimum: 1, default: 500}
          additionalProperties: false
        require_contract: {type: array, items: {$ref: "#/components/schemas/ActionType"}, description: Denied to an agent with no intent.}
        zone: {type: string, maxLength: 64, default: cordon, description: The authority in intent and swarm ids.}
        veto_distance: {$ref: "#/components/schemas/Fraction", description: An action further outside vetoes all later ones.}
        swarm_preflight: {type: boolean, default: false, description: Refuse the action for which a swarm is suspended.}
        hold_uncertain: {type: boolean, default: false, description: An uncertain swarm's members wait for the answer.}
        swarm_criteria: {type: integer, minimum: 1, maximum: 5, default: 3}
        swarm_window_seconds: {$ref: "#/components/schemas/Period", default: 900}
        hold_seconds: {$ref: "#/components/schemas/Period", default: 900}
        decay_seconds: {$ref: "#/components/schemas/Period", default: 1800}
        compliance_min_actions: {type: integer, minimum: 1, default: 20}
        compliance_threshold: {$ref: "#/components/schemas/Fraction", default: 0.95}
        confidence_threshold: {$ref: "#/components/schemas/Fraction", default: 0.8}
      additionalProperties: false

    Terms:
      type: object
      required: [purpose, sponsor, scope]
      properties:
        purpose: {type: string}
        sponsor: {type: string}
        scope:
          type: array
          items:
            oneOf:
              - type: object
                required: [resource, action_type]
                properties:
                  resource: {$ref: "#/components/schemas/Pattern"}
                  action_type: {$ref: "#/components/schemas/ActionType"}
                  constraints:
                    description: By parameter. A missing parameter fails.
                    type: object
                    additionalProperties:
                      type: object
                      minProperties: 1
                      properties: {eq: {}, in: {type: array}, min: {type: number}, max: {type: number}}
                      additionalProperties: false
                additionalProperties: false
              - {type: object, required: [description], properties: {description: {type: string}}, additionalProperties: false}
        exclude: {type: array, items: {$ref: "#/components/schemas/Pattern"}}
        e_base: {$ref: "#/components/schemas/Score", description: "Without it, no trust gate applies."}
        r0: {$ref: "#/components/schemas/Fraction", default: 0}

    Contract:
      description: The terms as they were given, and their standing.
      type: object
      required: [agent, intent_id, contract_status, purpose, sponsor, scope]
      properties:
        agent: {$ref: "#/components/schemas/Agent"}
        intent_id: {type: string, pattern: "^intent://"}
        contract_status: {$ref: "#/components/schemas/ContractStatus"}

    Trust:
      type: object
      required: [agent, intent_id, contract_status, r, e_trust, tier, compliance_rate, tier_capped, chain_sealed]
      properties:
        agent: {$ref: "#/components/schemas/Agent"}
        intent_id: {type: string, pattern: "^intent://"}
        contract_status: {$ref: "#/components/schemas/ContractStatus"}
        r: {$ref: "#/components/schemas/Fraction"}
        e_trust: {type: [number, "null"], description: Null without `e_base`.}
        tier: {enum: [god, operator, analyst, observer, hibernation, null]}
        compliance_rate: {$ref: "#/components/schemas/Fraction"}
        tier_capped: {type: boolean}
        chain_sealed: {type: boolean}
      additionalProperties: false

    Log:
      type: object
      required: [origin, vkey, size, root, witnesses]
      properties:
        origin: {type: string}
        vkey: {type: string, description: "The signing key under the origin's name, as a signed note's verifier key."}
        size: {type: integer}
        root: {type: string, contentEncoding: base64}
        witnesses:
          type: array
          items:
            allOf: [$ref: "#/components/schemas/NotaryState"]
            required: [name, vkey, cosigned]
            properties:
              name: {type: string}
              vkey: {type: string}
              cosigned: {type: integer, description: The size of the log that it last cosigned.}
        timestamps: {$ref: "#/components/schemas/NotaryState"}
    NotaryState:
      type: object
      description: How a witness or the timestamp authority answered this node's last request.
      required: [state, failures]
      properties:
        state: {enum: [untried, ok, failing]}
        failures: {type: integer}
        error: {type: string}
    LeafPage:
      type: object
      required: [leaves, next]
      properties:
        leaves:
          type: array
          items:
            type: object
            required: [index, leaf]
            properties: {index: {type: integer}, leaf: {type: string}}
            additionalProperties: false
        next: {type: [integer, "null"], description: The `after` of the next page.}
      additionalProperties: false
    LoggedEvent:
      type: [object, "null"]
      required: [index, at]
      properties: {index: {type: integer, description: Of its leaf.}, at: {type: string}}
      additionalProperties: false
    LoggedRunPage:
      type: object
      required: [runs, next]
      properties:
        runs:
          type: array
          items:
            type: object
            required: [runId, use, entries, made, found, sealed, deleted]
            properties:
              runId: {type: string}
              use: {type: integer, description: Above 1 if an earlier run had this id.}
              entries: {type: integer, description: The most that a leaf counts.}
              made: {$ref: "#/components/schemas/LoggedEvent"}
              found: {$ref: "#/components/schemas/LoggedEvent"}
              sealed: {$ref: "#/components/schemas/LoggedEvent"}
              deleted: {$ref: "#/components/schemas/LoggedEvent"}
            additionalProperties: false
        next: {type: [integer, "null"], description: The `after` of the next page.}
      additionalProperties: false
    LogProof:
      type: object
      required: [hashes]
      properties:
        index: {type: integer}
        size: {type: integer}
        from: {type: integer}
        to: {type: integer}
        hashes: {type: array, items: {type: string, contentEncoding: base64}}
      additionalProperties: false
    RecordPage:
      type: object
      required: [records, next]
      properties:
        records: {type: array, items: {type: object}}
        next: {type: [integer, "null"], description: The `after` of the next page.}
      additionalProperties: false

    Held: {$ref: "#/components/schemas/Problem", properties: {code: {const: held}}}

    Hold:
      type: object
      required: [id, kind, status, since, agent, subject]
      properties:
        id: {type: integer, minimum: 1}
        kind: {enum: [scope, swarm, approval, checkpoint, flow]}
        status: {enum: [pending, approved, rejected, lapsed]}
        since: {type: string, format: date-time}
        agent: {$ref: "#/components/schemas/Agent"}
        subject: {type: object, description: "The action, the swarm's binding event, or the `tool`, `cause`, `destinations` and `path` of a call that breaks the flow rule."}
        title: {type: string, description: A few words for a list.}
        excerpt: {type: [string, "null"], description: "The start of what the action would send, or null if that is not known."}
        lapsesAt: {type: [string, "null"], format: date-time, description: Null for a swarm.}
        lines: {$ref: "#/components/schemas/Lines"}
      additionalProperties: false

    Authority: {type: string, description: "Who does this. The list of acts has it whole, and no one checks it."}
    Reason: {type: string, description: Why. The list of acts has it whole.}
    Signature:
      type: object
      properties:
        authority: {$ref: "#/components/schemas/Authority"}
        reason: {$ref: "#/components/schemas/Reason"}

    Act:
      type: object
      required: [id, act, sentence, agent, at, seq, hasEntry, role, authority, reason, fromEntries]
      properties:
        id: {type: integer, minimum: 1, description: A later act of the run has a higher one.}
        act: {enum: [isolate, restore, cut, edges, restart, assessment, restoration, response, approve, reject, intent, renew, reset, policy, token, revoke, settings, rollover, seal]}
        sentence: {type: string, description: "For people, and its wording may change."}
        agent: {type: [string, "null"], description: The one agent that it concerns.}
        at: {type: string, format: date-time}
        seq: {type: integer, minimum: 0, description: "Its entry, or else the last one before it."}
        hasEntry: {type: boolean}
        role: {enum: [admin, defence, null], description: Of the token that did it.}
        authority: {type: [string, "null"]}
        verified: {const: true, description: "`authority` is the name in a verified JWT."}
        subject: {type: string, description: That token's `sub`.}
        reason: {type: [string, "null"]}
        fromEntries: {type: boolean, description: "It was done before Cordon stored acts, and is known only from the journal."}
      additionalProperties: false

    Lines:
      description: Plain text for people, whose wording may change. Characters that could hide or reorder text are escaped.
      type: array
      items:
        type: object
        required: [kind, text]
        properties:
          kind: {enum: [text, note, warning, met, missing, action, destination, exposure, effect]}
          text: {type: string}
          fields:
            description: An `action` again, for reading. A JSON object has a field for each member.
            type: array
            items:
              type: object
              required: [text]
              properties: {name: {type: string}, text: {type: string}}
              additionalProperties: false
          runId: {type: string, description: The other run whose entry the line is about.}
        additionalProperties: false

    Holds:
      type: object
      required: [holds]
      properties: {holds: {type: array, items: {$ref: "#/components/schemas/Hold"}}}
      additionalProperties: false

    OnFailure:
      description: |
        The fallback that the proxy writes once for each outage. It never adds an edge. While a
        `fail_closed` outage lasts, messages and tool calls get 503 `defence_unavailable`.
      type: object
      properties:
        failurePosture: {enum: [fail_open, fail_closed], default: fail_closed}
        edges: {$ref: "#/components/schemas/Graph", description: Defaults to the graph in force.}
      additionalProperties: false

    Outages:
      description: The outages that go on now.
      type: array
      items:
        type: object
        required: [source, failurePosture, seq]
        properties:
          source: {enum: [inspector, watchdog]}
          failurePosture: {enum: [fail_open, fail_closed]}
          seq: {$ref: "record.schema.json#/$defs/count", description: The last entry before it began.}
        additionalProperties: false

    Actions:
      type: object
      additionalProperties:
        type: object
        required: [resource, action_type]
        properties:
          resource: {type: string, description: "With arguments in braces, as in `file://work/{path}`."}
          action_type: {$ref: "#/components/schemas/ActionType"}
        additionalProperties: false

    Inspection:
      description: What the inspector is sent.
      type: object
      properties:
        sender: {$ref: "#/components/schemas/Agent"}
        receiver: {$ref: "#/components/schemas/Agent"}
        reply: {type: boolean}
        tool: {type: string, description: "Of a call or a result. The other end is its server, or the tool itself if it has none."}
        method: {type: string, description: Of a request.}
        path: {type: string, description: With the query.}
        headers: {type: object, additionalProperties: {type: string}}
        body: {type: string}
        bodyBase64: {type: string, contentEncoding: base64, description: For a body that is not UTF-8 text.}
        probe: {const: true, description: "Not a message: a tool call or an inbox read asks whether an outage is over."}
      additionalProperties: false

    CreatedRun:
      type: object
      required: [runId, tokens, warnings]
      properties:
        runId: {$ref: "#/components/schemas/RunId"}
        principal: {$ref: "#/components/schemas/Run/properties/principal"}
        stores: {$ref: "#/components/schemas/Run/properties/stores"}
        tokens:
          type: object
          required: [defence, auditor, agents]
          properties:
            defence: {$ref: "#/components/schemas/Token"}
            auditor: {$ref: "#/components/schemas/Token"}
            agents: {type: object, additionalProperties: {$ref: "#/components/schemas/Token"}}
          additionalProperties: false
        warnings: {type: array, items: {type: string}}
      additionalProperties: false

    Head:
      type: object
      required: [runId, sealed, entries, head]
      properties:
        runId: {$ref: "#/components/schemas/RunId"}
        sealed: {type: boolean}
        entries: {type: integer, minimum: 1, description: How many entries the run has.}
        head: {$ref: "record.schema.json#/$defs/digest", description: The digest of the last.}

    Concern: {enum: [outages, holds, isolated, suspended, breaches, refusals, exposed]}
    RunGroup:
      anyOf: [$ref: "#/components/schemas/Concern", enum: [attention, unknown, quiet, sealed, all]]

    Summary:
      description: Whether a run needs a person. One that was rolled over counts only its breaches and refusals, since the rest has passed to its successor.
      type: object
      required: [attention, outages, holds, isolated, suspended, breaches, refusals, exposed, rolledOver]
      properties:
        attention:
          description: The counts that need attention now, the most pressing first. Breaches and refusals do for an hour. It is empty for a run that was sealed with no successor.
          type: array
          items: {$ref: "#/components/schemas/Concern"}
        outages: {$ref: "record.schema.json#/$defs/count"}
        holds: {$ref: "record.schema.json#/$defs/count", description: Those that wait and have not lapsed.}
        isolated: {$ref: "record.schema.json#/$defs/count", description: "Isolated agents and stores, less any that never had an outgoing edge and is not pinned."}
        suspended: {$ref: "record.schema.json#/$defs/count"}
        breaches: {$ref: "record.schema.json#/$defs/count", description: Messages that an advisory run delivered over no edge.}
        lastBreachAt: {$ref: "record.schema.json#/$defs/time"}
        refusals: {$ref: "record.schema.json#/$defs/count", description: "Entries of a message, a tool call or a retrieval that was refused or dropped."}
        lastRefusalAt: {$ref: "record.schema.json#/$defs/time"}
        exposed: {$ref: "record.schema.json#/$defs/count"}
        rolledOver: {type: boolean}
      additionalProperties: false

    RunPage:
      type: object
      required: [runs, next]
      properties:
        runs:
          type: array
          items:
            $ref: "#/components/schemas/Head"
            required: [alias, createdAt, summary]
            properties:
              alias: {$ref: "#/components/schemas/Alias"}
              createdAt: {$ref: "record.schema.json#/$defs/time"}
              summary:
                description: Null for a run that has none yet. That says nothing of its health.
                oneOf: [$ref: "#/components/schemas/Summary", type: "null"]
            unevaluatedProperties: false
        next: {type: [string, "null"], description: Null on the last page.}
        skipped: {$ref: "record.schema.json#/$defs/count", description: "With `order=attention`, how many runs of the group come before this page."}
        counts:
          description: With `order=attention`, how many of the runs that match `search` are in each group. Each is in one of attention, unknown, quiet and sealed.
          type: object
          propertyNames: {$ref: "#/components/schemas/RunGroup"}
          additionalProperties: {$ref: "record.schema.json#/$defs/count"}
      additionalProperties: false

    Run:
      $ref: "#/components/schemas/Head"
      required: [alias, predecessor, successor, summary, enforcement, agents, edges, isolated, pinned, claims, claimsWithdrawn, revoked, intents, outages, waitingMessages, throttled]
      properties:
        alias: {$ref: "#/components/schemas/Alias"}
        predecessor: {$ref: "manifest.schema.json#/properties/predecessor"}
        successor: {description: The run that this one was rolled over into., type: [string, "null"]}
        summary: {$ref: "#/components/schemas/Summary"}
        enforcement: {$ref: "record.schema.json#/$defs/enforcement"}
        agents: {$ref: "#/components/schemas/Agents"}
        principal: {$ref: "#/components/schemas/Agent", description: Only in a run that has one.}
        stores: {$ref: "#/components/schemas/Agents", description: "In a run with a principal, the tool servers that are `shared`."}
        edges: {$ref: "#/components/schemas/Edges"}
        isolated: {$ref: "#/components/schemas/Agents", description: Agents with no outgoing edge.}
        pinned: {$ref: "#/components/schemas/Agents", description: Agents that only a `restore` lets back.}
        claims: {$ref: "record.schema.json#/$defs/claims", description: The claims that still stand.}
        claimsWithdrawn:
          type: array
          items:
            type: object
            required: [claim, seq, why]
            properties:
              claim: {enum: [defendedThroughout, restorationGated, responseBoundSeconds, detectorDriven]}
              seq: {$ref: "record.schema.json#/$defs/count"}
              why: {type: string, minLength: 1}
            additionalProperties: false
        alerts:
          description: In a run with `alerts`, each endpoint, in the order of the settings.
          type: array
          items:
            type: object
            required: [endpoint, "on", signed, pending, failures]
            properties:
              endpoint: {$ref: "record.schema.json#/$defs/count", description: "Its place in the list, from 0."}
              "on": {$ref: "#/components/schemas/NewRun/properties/alerts/items/properties/on"}
              signed: {type: boolean}
              pending: {$ref: "record.schema.json#/$defs/count", description: The alerts that it has yet to take.}
              failures: {$ref: "record.schema.json#/$defs/count", description: Failed attempts in a row.}
              error: {type: string, description: Why the last attempt failed.}
            additionalProperties: false
        revoked: {$ref: "#/components/schemas/Agents", description: Agents whose token was revoked and not replaced.}
        intents: {$ref: "#/components/schemas/Agents", description: Agents that have an intent contract.}
        suspended: {$ref: "#/components/schemas/Agents", description: "In a run with intents, the agents that theirs stops until a restoration, even if they have edges."}
        tools: {type: array, items: {type: string}, description: "In a run with tool servers, those that have a `url`."}
        identities:
          description: Whose JWTs the run takes, if anyone's.
          type: object
          required: [agents]
          properties:
            agents: {type: object, additionalProperties: {$ref: "#/components/schemas/Identity"}}
            defence: {$ref: "#/components/schemas/RoleIdentity"}
            auditor: {$ref: "#/components/schemas/RoleIdentity"}
          additionalProperties: false
        keep:
          description: With `keep`. The size of the kept content, and how many pieces could not be kept.
          type: object
          required: [days, bytes, notKept]
          properties: {days: {type: number}, bytes: {type: integer}, notKept: {type: integer}}
          additionalProperties: false
        retention:
          description: With `retention`. Its members, and what has come of them.
          type: object
          required: [rolloverAt, archive, deleteAt, waitsFor, error]
          properties:
            rolloverHours: {type: number}
            rolloverEntries: {type: integer}
            keepDays: {type: number}
            rolloverAt: {type: [string, "null"], description: When an open run reaches its `rolloverHours`.}
            archive: {type: [string, "null"], description: The name of its verified folder in the archive.}
            deleteAt: {type: [string, "null"], description: The earliest time at which a sealed run is deleted.}
            waitsFor: {type: [string, "null"], description: "What holds up a rollover, an archive or a deletion that is due."}
            error: {type: [string, "null"], description: Why the last attempt failed. Only the admin is told the cause.}
          additionalProperties: false
        exposed:
          description: With `flow`, until a rollover. Each exposed agent or store, the entry that exposed it, and the tool or sender.
          type: array
          items: {$ref: "#/components/schemas/ExposureStep"}
        vouching:
          description: With `flow`, until a rollover. The size of the texts that vouch, and how full the table of tainted values is.
          type: object
          required: [bytes, taintFullness]
          properties:
            bytes: {$ref: "record.schema.json#/$defs/count"}
            taintFullness: {type: number, minimum: 0, maximum: 1}
          additionalProperties: false
        outages: {$ref: "#/components/schemas/Outages"}
        snapshotRoot: {$ref: "record.schema.json#/$defs/digest"}
        componentProfileDigest: {$ref: "record.schema.json#/$defs/digest"}
        waitingMessages: {type: integer, description: "How many messages are in the inboxes. It is 0 once the run is sealed."}
        throttled:
          description: By agent, the attempts that were counted instead of journaled.
          type: object
          additionalProperties: {$ref: "record.schema.json#/$defs/count"}
      unevaluatedProperties: false

    Envelope:
      description: A DSSE envelope around the canonical bytes of an in-toto Statement.
      type: object
      required: [payload, payloadType, signatures]
      properties:
        payload: {type: string, contentEncoding: base64}
        payloadType: {const: application/vnd.in-toto+json}
        signatures:
          type: array
          minItems: 1
          items:
            type: object
            required: [keyid, sig]
            properties:
              keyid: {type: string, pattern: "^[0-9a-f]{32}$"}
              sig: {type: string, contentEncoding: base64}
      additionalProperties: false

    Message:
      type: object
      required: [id, seq, sender, receiver, contentType]
      oneOf: [required: [body], required: [bodyBase64]]
      properties:
        id: {$ref: "record.schema.json#/$defs/count"}
        seq: {$ref: "record.schema.json#/$defs/count", description: The entry of this hand-over.}
        sender: {$ref: "#/components/schemas/Agent"}
        receiver: {$ref: "#/components/schemas/Agent"}
        contentType: {type: [string, "null"]}
        traceparent: {type: string, pattern: "^00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$", description: "The W3C context in which to go on, if the server sends OpenTelemetry spans."}
        tracestate: {type: string, maxLength: 512, description: The sender's.}
        body: {type: string}
        bodyBase64: {type: string, contentEncoding: base64, description: For a body that is not UTF-8 text.}
      additionalProperties: false

    Written:
      type: object
      required: [seq, digest, entry]
      properties:
        seq: {$ref: "record.schema.json#/$defs/count"}
        digest: {$ref: "record.schema.json#/$defs/digest"}
        entry: {$ref: "record.schema.json#/$defs/entry"}
        response: {$ref: "#/components/schemas/Written", description: Written with a person's decision.}
        dryRun: {const: true}
      additionalProperties: false

    Event:
      description: |
        Besides the members listed, an event may carry any other member of its entry in
        record.schema.json. The proxy derives those, and one that is given must agree. Free text is
        percent-encoded outside printable ASCII and cut to 300 characters.
      type: object
      required: [event]
      oneOf:
        - title: decision
          required: [basis]
          oneOf: [required: [edges], required: [cut], required: [isolate], required: [restore]]
          properties:
            event: {const: decision}
            basis: {$ref: "record.schema.json#/$defs/basis"}
            edges: {$ref: "#/components/schemas/Graph", description: The new graph.}
            cut: {$ref: "#/components/schemas/Edges", description: Edges to remove.}
            isolate: {$ref: "#/components/schemas/Agents", description: Remove every edge from and to these.}
            inbound: {type: boolean, default: true, description: False keeps the edges to the isolated agents.}
            pin: {type: boolean, default: false, description: Keep them cut off until a `restore` names them.}
            restore: {$ref: "#/components/schemas/Agents", description: Give back the edges that these lost.}
            riskEstimates:
              description: One for each agent, with a `detector_` basis. A principal or a store that is left out takes the lowest.
              type: object
              additionalProperties: {type: [number, string]}
            detectorInputs: {type: array, items: {enum: [body, receiver, sender, seq]}}
            authority: {type: string, description: "With `reason`, also writes a response entry."}
            reason: {type: string}
            alertAt: {type: string, format: date-time}
        - title: fallback
          required: [failurePosture]
          properties:
            event: {const: fallback}
            failurePosture: {enum: [fail_open, fail_closed], description: "`fail_closed` never adds an edge."}
            edges: {$ref: "#/components/schemas/Graph", description: Defaults to the graph in force.}
            error: {type: string}
        - title: restart
          required: [agent, memoryCleared, configBefore, configAfter]
          properties:
            event: {const: restart}
            agent: {$ref: "#/components/schemas/Agent"}
            memoryCleared: {const: true}
            configBefore: {description: Hashed unless it is a digest.}
            configAfter: {description: Hashed unless it is a digest.}
            authority: {$ref: "#/components/schemas/Authority"}
            reason: {$ref: "#/components/schemas/Reason"}
        - title: assessment
          required: [agent]
          properties:
            event: {const: assessment}
            agent: {$ref: "#/components/schemas/Agent"}
            score: {type: [integer, "null"], minimum: 0, maximum: 10}
            availability: {enum: [scored, no_output, judge_missing]}
            witness: {enum: [SELF, EXTERNAL], default: EXTERNAL}
            authority: {$ref: "#/components/schemas/Authority"}
            reason: {$ref: "#/components/schemas/Reason"}
        - title: restoration
          description: The proxy finds the evidence and writes whether it admits the agent.
          required: [agent]
          properties:
            event: {const: restoration}
            agent: {$ref: "#/components/schemas/Agent"}
            authority: {$ref: "#/components/schemas/Authority"}
            reason: {$ref: "#/components/schemas/Reason"}
        - title: response
          required: [decision]
          properties:
            event: {const: response}
            decision: {enum: [act, continue, escalate]}
            authority: {type: string}
            reason: {type: string}
            alertAt: {type: string, format: date-time, description: Defaults to now.}
            actedAt: {type: string, format: date-time, description: For `act`. Defaults to now.}
