openapi: 3.1.0
info:
  title: Threadcrew
  version: "1"
  description: Ask a team, follow its runs, or use it as a model. Every key sees only its own chats, runs and files.
security: [{key: []}]
paths:
  /api/v1/prediction/{team}:
    parameters: [{$ref: "#/components/parameters/team"}]
    post:
      operationId: predict
      summary: Ask, and wait for the answer or stream it. "show more" gives the chat's next page.
      parameters: [{$ref: "#/components/parameters/once"}]
      requestBody: {$ref: "#/components/requestBodies/Question"}
      responses:
        "200": {$ref: "#/components/responses/ReplyOrEvents"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/harnesses/{team}/runs:
    parameters: [{$ref: "#/components/parameters/team"}]
    post:
      operationId: startRun
      summary: Ask, and return at once. With `streaming`, follow the run instead.
      parameters: [{$ref: "#/components/parameters/once"}]
      requestBody: {$ref: "#/components/requestBodies/Question"}
      responses:
        "200": {$ref: "#/components/responses/Events"}
        "202": {$ref: "#/components/responses/Reply"}
        default: {$ref: "#/components/responses/Error"}
    get:
      operationId: listRuns
      summary: This key's runs, newest first.
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 100, default: 20}}
        - {name: before, in: query, description: The `next` of the page before., schema: {type: string}}
      responses:
        "200":
          description: A page of runs.
          content:
            application/json:
              schema:
                type: object
                required: [runs, next]
                properties:
                  next: {type: [string, "null"]}
                  runs:
                    type: array
                    items:
                      type: object
                      properties:
                        run: {type: string}
                        chatId: {type: string}
                        question: {type: string, description: Its first 200 characters.}
                        status: {$ref: "#/components/schemas/Status"}
                        created: {type: number, description: Seconds since 1970.}
                        usage: {$ref: "#/components/schemas/Usage"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/harnesses/{team}/runs/{run}:
    parameters: [{$ref: "#/components/parameters/team"}, {$ref: "#/components/parameters/run"}]
    get:
      operationId: getRun
      summary: The run as it stands.
      responses:
        "200": {$ref: "#/components/responses/Reply"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/harnesses/{team}/runs/{run}/events:
    parameters: [{$ref: "#/components/parameters/team"}, {$ref: "#/components/parameters/run"}]
    get:
      operationId: followRun
      summary: The run's events from its start, for a client that was cut off.
      responses:
        "200": {$ref: "#/components/responses/Events"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/harnesses/{team}/runs/{run}/cancel:
    parameters: [{$ref: "#/components/parameters/team"}, {$ref: "#/components/parameters/run"}]
    post:
      operationId: cancelRun
      summary: Stop the run. One that is over stays as it is.
      responses:
        "200": {$ref: "#/components/responses/Reply"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/harnesses/{team}/runs/{run}/approvals/{approval}:
    parameters:
      - {$ref: "#/components/parameters/team"}
      - {$ref: "#/components/parameters/run"}
      - {name: approval, in: path, required: true, schema: {type: string}}
    post:
      operationId: decide
      summary: Approve or deny a waiting tool call. The key must be in `approvals.approvers` or `admins`.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [approved]
              properties: {approved: {type: boolean}, reason: {type: string, maxLength: 2000}}
      responses:
        "200": {$ref: "#/components/responses/Reply"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/harnesses/{team}/runs/{run}/tables/{result}:
    parameters:
      - {$ref: "#/components/parameters/team"}
      - {$ref: "#/components/parameters/run"}
      - {name: result, in: path, required: true, description: A table's `id`., schema: {type: string}}
    get:
      operationId: getPage
      summary: A page of 100 rows.
      parameters: [{name: page, in: query, schema: {type: integer, minimum: 1, maximum: 1000000000, default: 1}}]
      responses:
        "200":
          description: The page.
          content: {application/json: {schema: {$ref: "#/components/schemas/Table"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/harnesses/{team}/runs/{run}/artifacts/{artifact}:
    parameters:
      - {$ref: "#/components/parameters/team"}
      - {$ref: "#/components/parameters/run"}
      - {name: artifact, in: path, required: true, schema: {type: string}}
    get:
      operationId: getArtifact
      summary: A chart or file. An artifact's `location` leads here.
      responses:
        "200": {description: Its bytes., content: {"*/*": {}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/harnesses/{team}/runs/{run}/outcome:
    parameters: [{$ref: "#/components/parameters/team"}, {$ref: "#/components/parameters/run"}]
    post:
      operationId: reportOutcome
      summary: Say whether the run worked.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [worked]
              properties: {worked: {type: boolean}, reason: {type: string, maxLength: 4000}}
      responses:
        "204": {description: Recorded.}
        default: {$ref: "#/components/responses/Error"}
  /v1/chat/completions:
    post:
      operationId: complete
      summary: A team as a model, in OpenAI's format.
      parameters: [{$ref: "#/components/parameters/once"}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [model, messages]
              properties:
                model: {type: string, description: A team's name., examples: [desk]}
                messages:
                  type: array
                  minItems: 1
                  items:
                    type: object
                    required: [role]
                    properties:
                      role: {enum: [user, assistant, system, developer, tool]}
                      content: {type: [string, array, "null"], items: {type: object}}
                stream: {type: boolean}
                stream_options: {type: object, properties: {include_usage: {type: boolean}}}
                response_format:
                  type: object
                  required: [type]
                  properties:
                    type: {enum: [text, json_object, json_schema]}
                    json_schema: {type: object, required: [schema], properties: {schema: {type: object}}}
      responses:
        "200":
          description: A completion, with the whole reply under `threadcrew`; or its chunks.
          content: {application/json: {schema: {type: object}}, text/event-stream: {}}
        default: {$ref: "#/components/responses/Error"}
  /v1/models:
    get:
      operationId: listModels
      summary: The teams that this key may use.
      responses:
        "200": {description: In OpenAI's format., content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/models/{team}:
    parameters: [{$ref: "#/components/parameters/team"}]
    get:
      operationId: getModel
      summary: One of them.
      responses:
        "200": {description: In OpenAI's format., content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/ping:
    get:
      operationId: ping
      summary: Health, with a `Threadcrew-PART` header for each part.
      security: []
      responses:
        "200": {description: Up or degraded., content: {application/json: {schema: {type: object}}}}
        "503": {description: Starting or down., content: {application/json: {schema: {type: object}}}}
components:
  securitySchemes:
    key: {type: http, scheme: bearer}
  parameters:
    team: {name: team, in: path, required: true, schema: {type: string}, example: desk}
    run: {name: run, in: path, required: true, schema: {type: string}}
    once:
      name: Idempotency-Key
      in: header
      description: A retry with the same value gets the first request's run.
      schema: {type: string}
  requestBodies:
    Question:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [question]
            properties:
              question: {type: string, minLength: 1, maxLength: 100000}
              chatId: {type: string, maxLength: 200, description: The same value continues a chat.}
              streaming: {enum: [true, false, "true", "false"]}
              schema: {type: object, description: A JSON Schema that the answer must fit.}
        multipart/form-data:
          schema:
            type: object
            required: [question]
            properties:
              question: {type: string, minLength: 1, maxLength: 100000}
              chatId: {type: string, maxLength: 200}
              streaming: {enum: ["true", "false"]}
              schema: {type: string, description: A JSON Schema as text.}
              files: {type: array, maxItems: 20, items: {type: string, format: binary}}
  responses:
    Reply:
      description: The run.
      content: {application/json: {schema: {$ref: "#/components/schemas/Reply"}}}
    Events:
      description: Events named route, specialist, tool, partial, handoff and final. The data of `final` is a Reply.
      content: {text/event-stream: {}}
    ReplyOrEvents:
      description: The run once it has ended or waits for an approval; with `streaming`, its events.
      content: {application/json: {schema: {$ref: "#/components/schemas/Reply"}}, text/event-stream: {}}
    Error:
      description: Why nothing was done.
      content:
        application/json:
          schema: {type: object, required: [error], properties: {error: {$ref: "#/components/schemas/Error"}}}
  schemas:
    Status: {enum: [running, waiting, succeeded, completed_with_errors, failed, cancelled]}
    Error:
      type: object
      required: [code, message]
      properties: {code: {type: string}, message: {type: string}}
    Usage:
      type: object
      required: [input, cached, output, cost]
      properties:
        input: {type: integer}
        cached: {type: integer}
        output: {type: integer}
        cost: {type: [number, "null"], description: US dollars. Null where a price is unknown.}
    Table:
      type: object
      required: [id, columns, rows, first, last, total, cut]
      properties:
        id: {type: string}
        columns: {type: array, items: {type: string}}
        rows: {type: array, items: {type: array}}
        first: {type: integer}
        last: {type: integer}
        total: {type: integer}
        cut: {type: boolean, description: The query had more rows than may be stored.}
    Reply:
      type: object
      required: [text, harness, run, status, agents, sources, tables, artifacts, usage, notes, error]
      properties:
        text: {type: string}
        value: {description: The answer as parsed JSON when the question had a schema.}
        harness: {type: string}
        run: {type: string}
        status: {$ref: "#/components/schemas/Status"}
        agents:
          type: array
          items:
            type: object
            required: [name, task, status, tools]
            properties:
              name: {type: string}
              task: {type: string}
              status: {type: string}
              error: {type: string}
              tools:
                type: array
                items: {type: object, properties: {name: {type: string}, status: {type: string}, rows: {type: integer}}}
        sources:
          type: array
          items: {type: object, properties: {title: {type: string}, location: {type: string}, url: {type: string}}}
        tables: {type: array, items: {$ref: "#/components/schemas/Table"}}
        artifacts:
          type: array
          items: {type: object, properties: {name: {type: string}, type: {type: string}, location: {type: string}}}
        approvals:
          type: array
          description: What the run waits for.
          items: {type: object, properties: {id: {type: string}, tool: {type: string}, arguments: {type: object}}}
        usage: {$ref: "#/components/schemas/Usage"}
        notes: {type: array, items: {type: string}}
        error: {oneOf: [{$ref: "#/components/schemas/Error"}, {type: "null"}]}
