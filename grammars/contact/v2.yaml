description: Grounds every string, so none can be made up. That only narrows the answers, so no reader can break.
instruction: Extract the writer's name, company and email address.
schema:
  type: object
  properties:
    name: {type: string, maxLength: 60, x-formwork-grounded: true}
    company: {type: [string, "null"], maxLength: 60, x-formwork-grounded: true, description: Null if none is named.}
    email: {type: [string, "null"], maxLength: 80, x-formwork-grounded: true, description: Null if none is given.}
  required: [name, company, email]
  additionalProperties: false
examples:
  - input: Hi, this is Amara Okafor from Brightwell Labs. Write to amara@example.org.
    output: {name: Amara Okafor, company: Brightwell Labs, email: amara@example.org}
  - input: Please call me back tomorrow. Thanks, Tomas Lindqvist
    output: {name: Tomas Lindqvist, company: null, email: null}
  - input: Mei Tanaka here, I handle purchasing at Harbor Foods.
    output: {name: Mei Tanaka, company: Harbor Foods, email: null}
rules:
  - check: value.email == null || value.email.contains("@")
    message: The email must be an address, or null.
floor:
  must_keep: [/name, /email]
  keep_share: 0.8
max_tokens: 256
