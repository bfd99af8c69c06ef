# All that is particular to one coding agent. A policy's `agents:` key has the same format, and
# `Agent` in agents.py says what each key means. A fork comes before its original, whose marks it
# shares.

claude:
  command: [claude, '\d+\.\d+\.\d+$']
  marks: ['Claude Code v\d', '⏵⏵ ', Tab to amend, tell Claude what]
  title: '^✳ '
  idle_title: '^✳ '
  error:
    - ^[●⏺] There's an issue with the selected model
    - '^([●⏺]| *⎿) +(API Error(:|$| [(\d])|You.ve (hit|reached) your(( \S+){0,2}$|.*limit))'
  notice: ['^● How is Claude doing', '^ *1: Bad\b', '^ *\S \w+ · /effort$']
  placeholder: ['^Try "[^"]+"$', ^Press up to edit queued]

codex:
  marks: ['OpenAI Codex \(v', Ask Codex to, tell Codex what, '\bgpt-\S+ \w+ · ([~/]|\d+% )']
  title: '^(\[ . \] )?Action Required'
  waiting_title: (^| )Action Required
  error: '^■ '
  notice: ['^• (Queued |Messages to be submitted)', '^ *(>_ |(model|directory|permissions): )']
  placeholder: ^Ask Codex to do anything$

qwen:
  marks: [Qwen Code, 'QWEN\.md', 'qwen\d?-coder']
  title: '^Qwen - '
  error: '^✕ \[API Error'
  notice: '^(Using: )?\d+ (\w+\.md|MCP|skill|open file|context file)'
  placeholder: ^Type your message or @path/to/file$

gemini:
  marks: ['Gemini CLI v\d', 'GEMINI\.md', '@path/to/file', 'No, suggest changes']
  title: '^[✦✋◇⏲] '
  running_title: '^[✦⏲] '
  waiting_title: ^✋
  idle_title: '^◇ '
  error: '^✕ \[API Error'
  notice: '^(Using: )?\d+ (\w+\.md|MCP|skill|open file|context file)'
  placeholder: ^Type your message or @path/to/file$

opencode:
  command: \.?opencode
  marks: ['OpenCode \d', 'ctrl\+p commands', '▣  \w+ · ']
  title: ['^OC \| ', ^OpenCode$]
  spinner: '^ *[■⬝]*⬝[■⬝]*( |$)'
  notice:
    - '^ *(▣ |Click to expand$)'
    - '^ *(LSPs? ?($|are |will )|Context$|\d+% used$|\$[\d.]+ spent$)'
  placeholder: ^Ask anything(\.\.\.|…)
  reply_end: '^ *▣ '

omp:
  marks: '╭─+ π '

pi:
  command: pi$
  marks: '%/[\d.]+[kM]? \(auto\)'
  title: '^π - '

aider:
  marks: ['Aider v\d', 'Tokens: \S+ sent', "\\(D\\)on't ask again", '[░█]{2} +(Waiting for|Updating repo)']
  spinner: '^ *[░█]{2}[ ░]+(Waiting for|Updating repo)'
  error: '^\W*litellm\.\w+Error'
  notice: ['^Tokens: \S+ sent', '^(Editable: |Readonly: )?([\w./-]+\.\w{1,4}( +|$))+$']

cursor:
  marks: [Cursor Agent, Add a follow-up, 'Plan, search, build']
  title: ^Cursor Agent
  spinner: '^ *[⬡⬢] \w+ing\b'
  notice: '^ *(Cursor Agent|v20\d\d\.\S+)$'
  placeholder: [^Add a follow-up, '^Plan, search, build anything']

copilot:
  marks: ['Copilot v\d', tell Copilot what, ' AIC used', '@ to mention files']
  placeholder: ^(Type|Enter) @ to mention files

kimi:
  marks: [Kimi Code, kimi-for-coding, 'agent \(kimi']
  spinner: '^ *[🌑-🌘]'

kiro:
  marks: ['Kiro is ', kiro-cli]
  error: ^Kiro is having trouble

amp:
  command: amp$
  marks: ['Welcome to Amp\b', '\d% of \d+k']
  spinner: '^[ ╰]*[∼≈≋~] \w+ing\b'

grok:
  marks: 'Grok \d'

agy:
  marks: Antigravity CLI

goose:
  marks: '\( O\)>'

auggie:
  marks: Augment Code

droid: {}

crush: {}
