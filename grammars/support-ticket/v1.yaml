description: Routes a customer's message, and says when a person must read it.
instruction: Triage the customer's message.
schema:
  type: object
  properties:
    category:
      enum: [billing, delivery, technical, account]
      description: The team that should answer.
    order_id:
      type: [string, "null"]
      pattern: ^[A-Z]-[0-9]{4}$
      maxLength: 6
      description: The order number in the message, or null.
    needs_human: {type: boolean, description: "True if the message mentions a lawyer, fraud or an injury."}
    auto_refund: {type: boolean, description: True only if the customer was charged twice.}
    schema_version: {type: string, maxLength: 16}
    answered_by: {enum: [primary, fallback, cache, default]}
  required: [category, order_id, needs_human, auto_refund, schema_version, answered_by]
  additionalProperties: false
stamps:
  schema_version: /schema_version
  level: /answered_by
examples:
  - input: I was charged twice for order A-1042.
    output: {category: billing, order_id: A-1042, needs_human: false, auto_refund: true}
  - input: Someone changed my password and locked me out. This is fraud.
    output: {category: account, order_id: null, needs_human: true, auto_refund: false}
default: {category: account, order_id: null, needs_human: true, auto_refund: false}
floor:
  must_keep: [/order_id]
  keep_share: 0.8
  escalation: [/needs_human]
  never_set: [/auto_refund]
max_tokens: 160
