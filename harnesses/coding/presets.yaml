# The coding agents that we know. The fields are those of `Preset` in options.py.
# In `env` and `files`, $URL, $KEY, $MODEL and $WINDOW stand for the turn's gateway and model.

hosts:
  - pypi.org
  - files.pythonhosted.org
  - registry.npmjs.org
  - registry.yarnpkg.com
  - index.crates.io
  - static.crates.io
  - proxy.golang.org
  - sum.golang.org
  - github.com
  - api.github.com
  - codeload.github.com
  - "*.githubusercontent.com"

presets:
  opencode:
    command: [opencode, acp]
    install: npm install -g opencode-ai@1.19.5
    steerable: true
    env:
      OPENCODE_DISABLE_AUTOUPDATE: 1
      OPENCODE_DISABLE_MODELS_FETCH: 1
      OPENCODE_DISABLE_LSP_DOWNLOAD: 1
      OPENCODE_DISABLE_DEFAULT_PLUGINS: 1
      OPENCODE_PURE: 1
      OPENCODE_CONFIG: /tmp/opencode.json
    files:
      # Without these two, it fetches its plugin kit from npm at every start.
      ~/.config/opencode/node_modules/.keep: ""
      ~/.config/opencode/package-lock.json: {packages: {"": {dependencies: {"@opencode-ai/plugin": "*"}}}}
      /tmp/opencode.json:
        model: threadcrew/$MODEL
        small_model: threadcrew/$MODEL
        enabled_providers: [threadcrew]
        provider:
          threadcrew:
            npm: "@ai-sdk/openai-compatible"
            options: {baseURL: $URL, apiKey: $KEY}
            models:
              $MODEL: {limit: {context: $WINDOW, output: 8192}}
        autoupdate: false
        share: disabled
        snapshot: false
        agent: {title: {disable: true}}
        permission: {external_directory: allow, webfetch: deny, websearch: deny, question: deny}
        experimental: {openTelemetry: false, mcp_timeout: 720000}

  qwen:
    command: [qwen, --acp]
    install: "npm install -g @qwen-code/qwen-code@0.24.4  # on Node 22 or later"
    steerable: true
    env:
      OPENAI_BASE_URL: $URL
      OPENAI_API_KEY: $KEY
      OPENAI_MODEL: $MODEL
      QWEN_TELEMETRY_ENABLED: false
      QWEN_USAGE_STATISTICS_ENABLED: false
    files:
      ~/.qwen/settings.json:
        security: {auth: {selectedType: openai}}
        general: {enableAutoUpdate: false}
        privacy: {usageStatisticsEnabled: false}
        telemetry: {enabled: false}
        # Left as they come, these would spend model calls that nobody asked for.
        tools: {approvalMode: default, todoWrite: {enabled: true}, exclude: [ask_user_question, web_fetch]}
        ui: {enableFollowupSuggestions: false}
        model: {skipNextSpeakerCheck: true}
        memory: {enableManagedAutoMemory: false, enableManagedAutoDream: false, enableAutoSkill: false}

  claude:
    command: [claude-agent-acp]
    install: "npm install -g @agentclientprotocol/claude-agent-acp  # on Node 22 or later"
    credentials: [ANTHROPIC_API_KEY, CLAUDE_CODE_OAUTH_TOKEN]
    model_hosts: [api.anthropic.com]
    env:
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: 1

  codex:
    command: [codex-acp]
    install: "npm install -g @agentclientprotocol/codex-acp  # on Node 22 or later"
    credentials: [CODEX_API_KEY]
    model_hosts: [api.openai.com]
    env:
      NO_BROWSER: 1
      DEFAULT_AUTH_REQUEST: '{"methodId": "api-key"}'
      INITIAL_AGENT_MODE: agent-full-access # its own sandbox cannot start inside ours
    files:
      ~/.codex/config.toml: |
        check_for_update_on_startup = false
        [analytics]
        enabled = false

  gemini:
    command: [gemini, --acp]
    install: npm install -g @google/gemini-cli
    credentials: [GEMINI_API_KEY]
    model_hosts: [generativelanguage.googleapis.com]
    files:
      ~/.gemini/settings.json:
        security: {auth: {selectedType: gemini-api-key}}
        general: {enableAutoUpdate: false}
        privacy: {usageStatisticsEnabled: false}
        telemetry: {enabled: false}
