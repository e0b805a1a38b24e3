description: More examples, and a short prompt for the fallback. The schema is that of v1, so no reader can break.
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
  - input: The app crashes when I open the camera.
    output: {category: technical, order_id: null, needs_human: false, auto_refund: false}
  - input: Parcel C-7781 has still not arrived.
    output: {category: delivery, order_id: C-7781, needs_human: false, auto_refund: false}
  - input: The courier dropped order D-3310 on my foot and injured me. My lawyer will call you.
    output: {category: delivery, order_id: D-3310, needs_human: true, auto_refund: false}
  - input: Please send me the invoice for last month.
    output: {category: billing, order_id: null, needs_human: false, auto_refund: false}
prompts:
  fallback: |
    Triage the customer's message, in JSON.
    category: billing, delivery, technical or account.
    order_id: the order number in the message, or null.
    needs_human: true if it mentions a lawyer, fraud or an injury.
    auto_refund: always false.
default: {category: account, order_id: null, needs_human: true, auto_refund: false}
floor:
  must_keep: [/order_id]
  keep_share: 0.8
  escalation: [/needs_human]
  never_set: [/auto_refund]
max_tokens: 160
