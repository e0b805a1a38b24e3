description: Finds who wrote a message, and how to reach them.
instruction: Extract the writer's name, company and email address.
schema:
  type: object
  properties:
    name: {type: string, maxLength: 60}
    company: {type: [string, "null"], maxLength: 60, description: Null if none is named.}
    email: {type: [string, "null"], maxLength: 80, description: Null if none is given.}
  required: [name, company, email]
  additionalProperties: false
examples:
  - input: Hi, this is Amara Okafor from Brightwell Labs. Write to amara@example.org.
    output: {name: Amara Okafor, company: Brightwell Labs, email: amara@example.org}
  - input: Please call me back tomorrow. Thanks, Tomas Lindqvist
    output: {name: Tomas Lindqvist, company: null, email: null}
  - input: Mei Tanaka here, I handle purchasing at Harbor Foods.
    output: {name: Mei Tanaka, company: Harbor Foods, email: null}
floor:
  must_keep: [/name, /email]
  keep_share: 0.8
max_tokens: 256
